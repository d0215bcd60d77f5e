"""A public model in CTranslate2's format.

CTranslate2's own loaders map the layers. Their vocabularies and settings are replaced, since they
go by a stock tokenizer, and take Marian's start to be zeros, which fine-tuning can change.
"""

from pathlib import Path

import numpy as np
import torch
from ctranslate2.converters import transformers as loaders

from fairseq_pivot.errors import PivotError
from fairseq_pivot.pretrained.description import UNKNOWN, Description
from fairseq_pivot.pretrained.network import Module

_LOADERS = {"marian": loaders.BartLoader, "m2m_100": loaders.M2M100Loader, "t5": loaders.T5Loader}


@torch.no_grad()
def write_ctranslate2(model: Module, description: Description, folder: Path) -> None:
    """Convert `model` in fp32. Like our own models, it then adds </s> to its input itself."""
    model.config.normalize_before = model.config.normalize_embedding = False  # for Marian
    try:
        spec = _LOADERS[model.config.model_type]().get_model_spec(model)
    except KeyError as error:
        raise PivotError(
            f"CTranslate2 cannot run {description.notes.name}, which uses {error}."
        ) from error
    # Markup is put back by attention, which follows the words best in the last layer but one.
    spec.decoder.alignment_layer = np.int16(max(len(spec.decoder.layer) - 2, 0))
    spec.decoder.alignment_heads = np.int16(spec.decoder.num_heads)
    pieces, settings = description.pieces, spec.config
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    settings.bos_token = settings.decoder_start_token = pieces[description.special("decoder_start")]
    settings.eos_token, settings.unk_token = pieces[description.special("eos")], UNKNOWN
    settings.add_source_eos = True
    settings.layer_norm_epsilon = getattr(model.config, "layer_norm_epsilon", None)
    spec.validate()
    spec.optimize(quantization=None)
    folder.mkdir()
    spec.save(str(folder))
