"""`--anchor-text` and `--new-piece-rate`."""

from argparse import Namespace
from copy import deepcopy
from types import SimpleNamespace

import pytest
import torch
from problems import PRE_NORM, lstm, problem

from fairseq_pivot.errors import PivotError
from fairseq_pivot.training.anchoring import Anchor
from fairseq_pivot.training.new_pieces import NewPieces


def anchor_for(model, folder, target="4 5\n6\n7 8 9\n", unknown=()):
    (folder / "text.fr").write_text("1 2 3\n\n4 what\n")
    (folder / "text.de").write_text(target)
    dictionary = model.decoder.dictionary
    task = SimpleNamespace(src_dict=dictionary, tgt_dict=dictionary, max_positions=lambda: (9, 9))
    task.cfg = Namespace(source_lang="fr", target_lang="de", left_pad_source=True)
    args = Namespace(anchor_text=folder / "text", anchor_weight=2, max_tokens=64, seed=1)
    return Anchor(task, args, deepcopy(model), set(dictionary.symbols) - set(unknown))


def gradient(anchor, model, tuned=None):
    model.zero_grad()
    anchor.loss(model, 0, tuned).backward()
    return torch.cat(
        [p.grad.to_dense().flatten() for p in model.parameters() if p.grad is not None]
    )


@pytest.mark.parametrize("build", [lambda: problem(1, dropout=0.3, **PRE_NORM)[0], lstm])
def test_it_pulls_only_once_the_model_has_drifted_and_leaves_dropout_on(build, tmp_path):
    anchor = anchor_for(model := build().train(), tmp_path)
    assert gradient(anchor, model).norm() < 1e-5
    assert all(module.training for module in model.modules())
    model.decoder.embed_tokens.weight.data[4:] += 5 * torch.randn(50, 32)
    assert gradient(anchor, model).norm() > 1e-3


def test_both_steps_keep_a_new_piece_unlikely_by_one_gradient(tmp_path):
    anchor = anchor_for(model := problem(1, **PRE_NORM)[0], tmp_path, unknown=["7"])
    stock = gradient(anchor, model)
    assert stock.norm() > 1e-3
    torch.testing.assert_close(gradient(anchor, model, torch.float32), stock, atol=1e-5, rtol=1e-3)


def test_sides_of_unequal_length_are_refused(tmp_path):
    with pytest.raises(PivotError, match="3 source lines and 1 target lines"):
        anchor_for(lstm(), tmp_path, target="4\n")


def test_only_new_pieces_move_further_also_in_the_copies_of_fp16():
    model = problem(1, **PRE_NORM)[0]
    table, symbols = model.decoder.embed_tokens.weight, set(model.decoder.dictionary.symbols)
    start, copy = table.detach().clone(), table.detach().clone()
    new = NewPieces(model, {"encoder": symbols, "decoder": symbols - {"7"}}, 8)
    with new.hastened(model, SimpleNamespace(fp16_params=[table], fp32_params=[copy])):
        table.data += 1
        copy += 1
    expected = torch.ones_like(start).index_fill(0, torch.tensor(4 + 7), 8)
    for changed in (table, copy):
        torch.testing.assert_close(changed - start, expected)
