"""A public model's weights, in transformers' own classes.

Whatever the family, they are handled as an encoder, a decoder and an output layer, whose three
tables of one row a piece may or may not be the same tensor.
"""

import json
import pickle
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from fairseq_pivot.errors import PivotError
from fairseq_pivot.pretrained.description import UNKNOWN, Description
from fairseq_pivot.pretrained.extra import require_transformers
from fairseq_pivot.pretrained.families import ROLES, Prompt
from fairseq_pivot.pretrained.tokenizer_files import CONFIG, dumped

Module = Any  # one of transformers'
Tensors = dict[str, Tensor]

# The tensors' names in a checkpoint, which are those in `models.pretrained`.
ENCODER_TABLE = "encoder.stack.embed_tokens.weight"
DECODER_TABLE = "decoder.stack.embed_tokens.weight"
OUTPUT_TABLE = "decoder.output_projection.weight"
OUTPUT_BIAS = "decoder.output_bias"
TABLES = (ENCODER_TABLE, DECODER_TABLE, OUTPUT_TABLE)

_CLASSES = {
    "marian": "MarianMTModel",
    "m2m_100": "M2M100ForConditionalGeneration",
    "t5": "T5ForConditionalGeneration",
}
_RESIDUAL_DROPOUTS = ("dropout", "dropout_rate")
_OTHER_DROPOUTS = ("attention_dropout", "activation_dropout")
_NOISE_BESIDE_A_LETTER = 0.2  # of the table's own spread; it tells two such letters apart


@dataclass(frozen=True)
class Weights:
    """A description, and the tensors that go with it. Tied tables are one tensor."""

    description: Description
    tensors: Tensors

    @classmethod
    def read(cls, description: Description, folder: Path) -> Weights:
        """Load a transformers folder in fp32. No code in it is run, also from a pickle."""
        from safetensors import SafetensorError

        name = description.notes.name
        model_class, config = _class_and_config(description)
        try:
            with _quiet():
                model, report = model_class.from_pretrained(
                    folder,
                    config=config,
                    dtype=torch.float32,
                    weights_only=True,
                    local_files_only=True,
                    output_loading_info=True,
                )
        except (OSError, RuntimeError, ValueError, pickle.PickleError, SafetensorError) as error:
            raise PivotError(
                f"The weights of {name} are damaged, do not fit its {CONFIG}, or hold objects "
                "that are unsafe to load."
            ) from error
        if missing := sorted(report["missing_keys"]):  # transformers would start them at random
            raise PivotError(f"{name} lacks {len(missing)} of its tensors, such as {missing[0]}.")
        return cls(description, tie_equal_tables(_tensors_of(model)))

    def extended(self, description: Description) -> Weights:
        """These weights for `description`, whose vocabulary has further letters or tags."""
        if description.pieces == self.description.pieces:
            return Weights(description, self.tensors)
        old = {piece: row for row, piece in enumerate(self.description.pieces)}
        rows = torch.tensor([old.get(piece, old[UNKNOWN]) for piece in description.pieces])
        tags = {
            tag: self._tag_for(description.notes.related[language])
            for language, tag in description.notes.tags.items()
            if tag not in old
        }
        new = [(row, piece) for row, piece in enumerate(description.pieces) if piece not in old]
        tensors, draws = dict(self.tensors), torch.Generator()
        for name in {*TABLES, OUTPUT_BIAS} & tensors.keys():
            table, tensors[name] = self.tensors[name], self.tensors[name][rows]
            mean, spread = table.mean(0), table.std(0) * (table.dim() > 1)
            draws.manual_seed(0)  # so that tied tables stay equal
            for row, piece in new:
                if piece in tags:
                    tensors[name][row] = table[old[tags[piece]]]
                    continue
                # The model has had <unk> in this letter's place. Halfway between that and a
                # similar letter, it is written where the model prefers <unk> to that letter.
                like = next((table[old[p]] for p in _similar_letters(piece) if p in old), None)
                noise = spread * torch.randn(mean.shape, generator=draws)
                like = mean + noise if like is None else like + _NOISE_BESIDE_A_LETTER * noise
                tensors[name][row] = (table[old[UNKNOWN]] + like) / 2
        return Weights(description, tie_equal_tables(tensors))

    def _tag_for(self, language: str) -> str:
        names = (self.description.own_name(role, language) for role in reversed(ROLES))
        return next(filter(None, names))

    def build(self, dropout: float | None = None) -> Module:
        """The transformers model over these very tensors."""
        model = empty_model(self.description, dropout)
        tensors = as_parameters(self.tensors)
        state = {theirs: tensors[ours] for ours, theirs in _names(model).items()}
        if "final_logits_bias" in state:
            state["final_logits_bias"] = self.tensors[OUTPUT_BIAS][None]
        state[_shared_name(model)] = state[_names(model)[ENCODER_TABLE]]
        model.load_state_dict(state, strict=True, assign=True)
        return model.eval()

    def write(self, model: Module, folder: Path, prompt: Prompt) -> None:
        """Write `model`, from `build`, as a folder that transformers opens.

        `save_pretrained` would go by the config, which claims tied tables for every T5.
        """
        from safetensors.torch import save_file

        description, names = self.description, _names(model)
        config = {k: v for k, v in description.config.items() if k not in ("dtype", "torch_dtype")}
        state = {name: tensor.contiguous() for name, tensor in model.state_dict().items()}
        encoder, decoder, output = (self.tensors[table] for table in TABLES)
        is_t5 = config["model_type"] == "t5"  # for which the config's tying also means a scale
        if encoder is decoder and (is_t5 or output is encoder):
            del state[names[ENCODER_TABLE]], state[names[DECODER_TABLE]]
            if output is encoder:
                del state[names[OUTPUT_TABLE]]
        elif not is_t5:
            config["tie_word_embeddings"] = False
        for table in (names[table] for table in TABLES):
            if table in state:  # the format holds no tensor twice
                state[table] = state[table].clone()
        Description({**description.files, CONFIG: dumped(config)}).write(folder)
        save_file(state, folder / "model.safetensors", {"format": "pt"})
        (folder / "model.safetensors").chmod((folder / CONFIG).stat().st_mode)

        search: dict[str, Any] = {"max_length": description.max_positions}
        search |= {f"{r}_token_id": description.special(r) for r in ("decoder_start", "eos", "pad")}
        search["bad_words_ids"] = [[description.special("pad")]]
        if prompt.target:
            search["forced_bos_token_id"] = description.ids[prompt.target[0]]
        (folder / "generation_config.json").write_bytes(dumped(search))


def empty_model(description: Description, dropout: float | None = None) -> Module:
    """The transformers model with unset weights and untied tables.

    `dropout` replaces each of the config's rates, other than one that the model does not use.
    """
    model_class, config = _class_and_config(description)
    from transformers.initialization import no_init_weights

    if dropout is not None:
        for rate in (*_RESIDUAL_DROPOUTS, *_OTHER_DROPOUTS):
            if getattr(config, rate, 0) or (rate in _RESIDUAL_DROPOUTS and hasattr(config, rate)):
                setattr(config, rate, dropout)
    with no_init_weights():
        return model_class(config)


def tie_equal_tables(tensors: Mapping[str, Tensor]) -> Tensors:
    """`tensors`, in which tables of equal content are one tensor."""
    tied = dict(tensors)
    for name in TABLES:
        tied[name] = next(tied[t] for t in TABLES if t == name or torch.equal(tied[t], tied[name]))
    return tied


def as_parameters(tensors: Mapping[str, Tensor]) -> Tensors:
    """`tensors` for `load_state_dict(assign=True)`, which ties only what is one parameter."""
    tables = {id(tensors[name]): nn.Parameter(tensors[name]) for name in TABLES}
    return {name: tables.get(id(tensor), tensor) for name, tensor in tensors.items()}


def stacks(model: Module) -> tuple[Module, Module]:
    """The encoder and the decoder."""
    return model.base_model.encoder, model.base_model.decoder


def output_scale(model: Module) -> float:
    """The factor between the decoder's output and the output layer. The first T5 has one."""
    config = model.config
    return config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0


def _class_and_config(description: Description) -> tuple[Any, Any]:
    require_transformers()
    import transformers

    model_class = getattr(transformers, _CLASSES[description.config["model_type"]])
    # Some other keys of a config name code or files to fetch.
    unsafe = ("auto_map", "attn_implementation", "transformers_weights", "custom_pipelines")
    settings = {k: v for k, v in description.config.items() if not k.startswith(("_", *unsafe))}
    settings |= {"dtype": "float32", "torch_dtype": None}
    config = model_class.config_class.from_dict(json.loads(json.dumps(settings)))
    if "scale_decoder_outputs" in settings:  # as transformers 5 saves a T5
        config.scale_decoder_outputs = settings["scale_decoder_outputs"]
    # M2M100's layer drop would leave some parameters of a distributed training without gradient.
    config.encoder_layerdrop = config.decoder_layerdrop = 0.0
    return model_class, config


def _shared_name(model: Module) -> str:
    return "shared.weight" if model.base_model is model else "model.shared.weight"


def _names(model: Module) -> dict[str, str]:
    """transformers' name for each of ours."""
    names = {}
    for name in model.state_dict():
        side, _, rest = name.removeprefix("model.").partition(".")
        if side != "shared":
            outer = {"lm_head": OUTPUT_TABLE, "final_logits_bias": OUTPUT_BIAS}
            names[outer.get(side, f"{side}.stack.{rest}")] = name
    return names


def _tensors_of(model: Module) -> Tensors:
    state = model.state_dict()
    tensors = {ours: state[theirs] for ours, theirs in _names(model).items()}
    if OUTPUT_BIAS in tensors:
        tensors[OUTPUT_BIAS] = tensors[OUTPUT_BIAS][0]
    return tensors


def _similar_letters(letter: str) -> list[str]:
    """`letter` in the other case, and without its accent."""
    bare = unicodedata.normalize("NFD", letter)[0]
    return [letter.swapcase(), bare, bare.swapcase()]


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide transformers' progress bar, and its warnings about tying that are handled here."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
