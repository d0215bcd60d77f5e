"""Small models and batches, for tests of gradients."""

import random
from argparse import Namespace
from types import SimpleNamespace

import torch
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.data import Dictionary, LanguagePairDataset
from fairseq.models.lstm import LSTMModel
from fairseq.models.transformer import TransformerModel

PRE_NORM = {
    "encoder_normalize_before": True,
    "decoder_normalize_before": True,
    "share_decoder_input_output_embed": True,
}
MODELS = [
    PRE_NORM,
    {},
    {"activation_fn": "gelu", "share_all_embeddings": True, "layernorm_embedding": True},
    {"encoder_learned_pos": True, "decoder_learned_pos": True, "no_scale_embedding": True},
    {"no_token_positional_embeddings": True, "decoder_embed_dim": 48, "decoder_attention_heads": 3},
]


def problem(seed, sentences=7, longest=12, smoothing=0.1, left_pad=True, **options):
    """A stock model with no zero bias, its criterion, and a batch of uneven sentences."""
    torch.manual_seed(seed)
    draw, dictionary = random.Random(seed), Dictionary()
    for number in range(50):
        dictionary.add_symbol(str(number))
    task = SimpleNamespace(source_dictionary=dictionary, target_dictionary=dictionary)
    shape = {"encoder_embed_dim": 32, "encoder_ffn_embed_dim": 64, "dropout": 0.0}
    for side in ("encoder", "decoder"):
        shape |= {f"{side}_layers": 2, f"{side}_attention_heads": 4}
    model = TransformerModel.build_model(Namespace(**shape | options), task)
    for parameter in model.parameters():
        if parameter.dim() == 1:
            parameter.data += 0.1 * torch.randn_like(parameter)

    def side():
        lengths = [draw.randint(0, longest) for _ in range(sentences)]
        rows = [torch.tensor([*draw.choices(range(3, 54), k=n), 2]) for n in lengths]
        return rows, list(map(len, rows)), dictionary

    data = LanguagePairDataset(*side(), *side(), left_pad_source=left_pad)
    criterion = LabelSmoothedCrossEntropyCriterion(task, False, smoothing, report_accuracy=True)
    return model, criterion, data.collater(list(data))


def lstm(**options):
    """A stock LSTM for the batches of `problem`."""
    dictionary = problem(1)[1].task.target_dictionary
    task = SimpleNamespace(source_dictionary=dictionary, target_dictionary=dictionary)
    widths = dict.fromkeys(("encoder_embed_dim", "decoder_embed_dim", "decoder_out_embed_dim"), 32)
    return LSTMModel.build_model(Namespace(criterion=None, **widths | options), task)


def gradients(step, model, batch, scale=1.0):
    model.zero_grad()
    value, _, log = step(model, batch)
    (scale * value).backward()
    found = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    return {key: float(number) for key, number in log.items()}, found
