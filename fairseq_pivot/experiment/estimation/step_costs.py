"""What each kind of step uses, from the size of its text and of its network.

Seconds are those of one core of the machine in docs/benchmarks.md. A measurement scales them to
the user's machine, so only their proportions matter. Bytes hold on any machine.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from fairseq_pivot.experiment.estimation.amounts import Amount, Amounts, total
from fairseq_pivot.experiment.estimation.networks import Network, network_of
from fairseq_pivot.experiment.execution.costs import TEXT, Cost
from fairseq_pivot.experiment.execution.machine import Machine
from fairseq_pivot.experiment.steps.bundles import Export
from fairseq_pivot.experiment.steps.pretrained import ChooseModel, ImportModel
from fairseq_pivot.experiment.steps.splitting import Sample
from fairseq_pivot.experiment.steps.step import File, Step
from fairseq_pivot.experiment.steps.subwords import Binarize, LearnSubwords, Part, Segment
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.experiment.steps.translation import Score, Translate
from fairseq_pivot.text.learning import SAMPLE_BYTES

IMPORT_SECONDS = 3  # of torch and fairseq

Translating = Translate | Score | ChooseModel

_LEARNING, _SEGMENTING, _BINARIZING = 3e-7, 2e-7, 5e-8  # seconds for a byte of text
_TRAINING = 1.7e-11  # seconds for one of a token's products, forwards and backwards
_TRANSLATING = 3.5e-12  # likewise, for one hypothesis of the beam
_BESIDE_PRODUCTS = 2e6  # a token's other work, counted in products
_UPDATING = {"adam": 3e-9, "muon": 2e-8}  # seconds for a parameter
_SAVING = 2e-9  # seconds for a byte of a checkpoint
_VALIDATION_SHARE = 0.6  # of a training token's time; validation is forwards only, but in fp32
_FROZEN_SHARE = 0.75
_LINES_PER_BATCH = 4  # a batch that is translated costs as much as so many more lines
_KERNEL_BYTES = 6e8  # oneDNN's, once a training has seen most shapes of batch
_CUDA_BYTES = 2e9  # of the host's memory


def training_kind(network: Network) -> str:
    return f"training {network.name}"


def translating_kind(network: Network) -> str:
    """An untrained model cannot be timed, so ours count at the pace of their training."""
    return f"translating {network.name}" if network.public else training_kind(network)


def text_seconds(size: float) -> float:
    """To learn subwords from so many bytes, and to segment and binarize them."""
    return 0.2 + size * (_LEARNING + _SEGMENTING + _BINARIZING)


def update_seconds(step: Train, network: Network) -> float:
    chosen = step.hyperparameters
    updating = network.parameters * _UPDATING.get(chosen.optimizer, _UPDATING["adam"])
    return chosen.batch_tokens * _token_seconds(network) + updating


def translating_seconds(network: Network, text: Amount, batches: float, beam_size: int) -> float:
    tokens = text.tokens * (1 + _LINES_PER_BATCH * batches / max(text.lines, 1))
    return tokens * (network.products + _BESIDE_PRODUCTS) * _TRANSLATING * (1 + beam_size)


def bundles_of(step: Translating) -> list[File]:
    return list(step.candidates.values() if isinstance(step, ChooseModel) else step.bundles)


def beam_size_of(step: Translating) -> int:
    return step.beam_size if isinstance(step, Translate) else 5 if isinstance(step, Score) else 2


def segmenting_of(step: Step) -> Segment | None:
    """The step that segments the text of a `Train` or `Binarize`."""
    if isinstance(step, Train) and step.data.step:
        return segmenting_of(step.data.step)
    found = step.text.step if isinstance(step, Binarize) else None
    return found if isinstance(found, Segment) else None


class StepCosts:
    """`weights` has the bytes of each public model, by its revision."""

    def __init__(self, amounts: Amounts, weights: Mapping[str, int], machine: Machine) -> None:
        self.amounts, self._weights, self._machine = amounts, weights, machine

    def network(self, step: Step | None) -> Network:
        return network_of(step, self._weights)

    def of(self, step: Step) -> Cost:
        amounts = self.amounts
        match step:
            case Train():
                return self._training(step)
            case Translate():
                return self._translating(step, amounts.shard(step), 0.2)
            case Score():
                text = amounts.of(step.source)
                scoring = 0.1 + 1e-5 * text.tokens * len(step.metrics)
                return self._translating(step, text, scoring)
            case ChooseModel():
                text, size = amounts.of(step.valid[0]), self.network(step).parameters
                text = text.times(min(1000 / max(text.lines, 1), 1))
                cost = self._translating(step, text, 1)
                return Cost(cost.seconds, cost.memory, disk=8 * size)
            case Export() | ImportModel():
                size = self.network(step).parameters
                return Cost({TEXT: 0.3 + 6e-8 * size}, 1e8 + 16 * size, disk=8 * size)
            case LearnSubwords():
                size = total(map(amounts.of, step.train.values())).bytes
                learnt = min(size, SAMPLE_BYTES)
                seconds = 0.1 + _LEARNING * learnt + _SEGMENTING / 2 * (size - learnt)
                return Cost({TEXT: seconds}, 1e8 + 10 * learnt, disk=1e6)
            case Segment():
                size = self._parts([*step.train, step.valid]).bytes
                return Cost({TEXT: 0.1 + _SEGMENTING * size}, 1e8, disk=1.7 * size)
            case Binarize() if segment := segmenting_of(step):
                text = self._parts([*segment.train, segment.valid])
                disk = 2 * text.tokens + 12 * text.lines
                return Cost({TEXT: 0.2 + _BINARIZING * text.bytes}, 1e8 + 100 * text.lines, disk)
            case Sample():
                whole = amounts.of(step.sides.values())
                disk = whole.bytes * len(step.sides) * step.size / max(whole.lines, 1)
                return Cost({TEXT: 0.1 + 1e-6 * whole.lines}, 1e8 + 50 * whole.lines, disk)
        return Cost.rough(step)

    def _parts(self, parts: Iterable[Part]) -> Amount:
        """Both sides together."""
        return total(
            self.amounts.of(side).times(part.repeats) for part in parts for side in part.sides
        )

    def _training(self, step: Train) -> Cost:
        chosen, network, segment = step.hyperparameters, self.network(step), segmenting_of(step)
        valid = self._parts([segment.valid]) if segment else Amount()
        lines = self._parts(segment.train).lines if segment else 0
        weights = 4 * network.parameters
        checkpoint = weights * (2.3 if chosen.optimizer == "muon" else 3)  # with its moments
        validations = math.ceil(step.updates / chosen.validate_every)
        model = step.updates * update_seconds(step, network)
        model *= _FROZEN_SHARE if step.freeze_encoder else 1
        model += validations * valid.tokens / 2 * _token_seconds(network) * _VALIDATION_SHARE
        other = 0.7 + validations * (0.03 + _SAVING * checkpoint) + self._start_up(step)
        memory = 4e8 + 50 * lines
        if self._machine.trains_on_gpus:
            memory += _CUDA_BYTES + 3 * weights
        else:
            memory += 5 * weights + 3 * chosen.batch_tokens * network.activations
            memory += _KERNEL_BYTES * min(step.updates / 400, 1)
        seconds = {training_kind(network): model, TEXT: other}
        # Beside the best checkpoint: the last one, its copy by number, and one being written.
        return Cost(seconds, memory, checkpoint, passing_disk=3 * checkpoint)

    def _translating(self, step: Translating, text: Amount, other: float) -> Cost:
        """`other` is the seconds of all but the translating."""
        # Each length of sentence has batches of its own.
        batches = text.tokens / 1024 + min(text.lines, 2 * text.tokens / max(text.lines, 1))
        networks = [self.network(bundle.step) for bundle in bundles_of(step)]
        parameters = sum(network.parameters for network in networks)
        seconds: dict[str, float] = defaultdict(float)
        seconds[TEXT] = other + 1e-5 * text.tokens + 5e-9 * parameters + self._start_up(step)
        for network in networks:
            seconds[translating_kind(network)] += translating_seconds(
                network, text, batches, beam_size_of(step)
            )
        return Cost(seconds, 1e8 + 6 * parameters + 30 * text.bytes, disk=text.bytes)

    def _start_up(self, step: Step) -> float:
        """A step on a GPU is not forked, so it pays for its own imports, and for CUDA's."""
        return 2 * IMPORT_SECONDS if step.work and self._machine.trains_on_gpus else 0


def _token_seconds(network: Network) -> float:
    return (network.products + _BESIDE_PRODUCTS) * _TRAINING
