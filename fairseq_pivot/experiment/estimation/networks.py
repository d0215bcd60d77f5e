"""The size of the network that a step trains or translates with."""

import argparse
from collections.abc import Mapping
from typing import NamedTuple

from fairseq_pivot.experiment.steps.bundles import Export
from fairseq_pivot.experiment.steps.pretrained import ChooseModel, ImportModel
from fairseq_pivot.experiment.steps.step import Step
from fairseq_pivot.experiment.steps.training import Train
from fairseq_pivot.models.sizes import SIZES

_USUAL_SUBWORDS = 8000  # of a subword model that is not learnt in the run
_SHARE_OF_SUBWORDS = 0.7  # that one side's dictionary holds
_TINY = SIZES["pivot_transfer_tiny"]  # which our LSTM is about as large as


class Network(NamedTuple):
    name: str  # steps with the same name are taken to run equally fast for their size
    parameters: float
    products: float  # multiplications for one token on each side
    activations: float  # numbers that training keeps for one token on each side
    public: bool = False


def network_of(step: Step | None, weights: Mapping[str, int]) -> Network:
    """Of a training or a bundle. `weights` has each public model's bytes, by its revision."""
    if isinstance(step, Train):
        return network_of(step.pretrained.step, weights) if step.pretrained else _ours(step)
    if isinstance(step, Export):
        return network_of(step.decoder.step, weights)
    if isinstance(step, ChooseModel):
        return network_of(next(iter(step.candidates.values())).step, weights)
    if isinstance(step, ImportModel) and step.public:
        parameters = weights[step.revision] / 4
        return Network(step.revision, parameters, parameters, 25 * parameters**0.5, public=True)
    return _transformer("bundle", *SIZES["pivot_transfer"][:3], _USUAL_SUBWORDS)


def _ours(step: Train) -> Network:
    chosen = step.hyperparameters
    size = SIZES.get(chosen.architecture, _TINY)
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--encoder-embed-dim", type=int, default=size.width)
    parser.add_argument("--encoder-ffn-embed-dim", type=int, default=size.feed_forward)
    for side in ("encoder", "decoder"):
        parser.add_argument(f"--{side}-layers", type=int, default=size.layers)
    try:
        flags, _ = parser.parse_known_args(chosen.flags)
    except argparse.ArgumentError:  # which fairseq will report
        flags = parser.parse_args([])
    layers = (flags.encoder_layers + flags.decoder_layers) / 2
    shape = layers, flags.encoder_embed_dim, flags.encoder_ffn_embed_dim
    name = f"{chosen.architecture} {shape} {chosen.optimizer} {chosen.batch_tokens}"
    return _transformer(name, *shape, step.subword_size or _USUAL_SUBWORDS)


def _transformer(name: str, layers: float, width: int, feed_forward: int, subwords: int) -> Network:
    body = layers * width * (12 * width + 4 * feed_forward)
    table = _SHARE_OF_SUBWORDS * subwords * width
    activations = layers * (30 * width + 4 * feed_forward)
    # The output layer is one large product, and twice as quick for its size as the others.
    return Network(name, body + 2 * table, body + table / 2, activations)
