import sys

import pytest
from toy import call

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation.scores import check_scoring


def test_two_fairseq_packages_get_a_message_from_the_command_and_the_plugin(tmp_path):
    for name in ("fairseq", "fairseq_fixed"):
        (folder := tmp_path / f"{name}-0.12.2.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 0.12.2\n")
    options = {"fails": True, "env": {"PYTHONPATH": str(tmp_path)}}
    output = call("fairseq-pivot", "demo", "--out", tmp_path / "demo", **options)
    assert "error: fairseq 0.12.2 and fairseq-fixed 0.12.2 are both installed" in output
    assert "pip uninstall" in call(sys.executable, "-c", "import fairseq_pivot.tasks", **options)


def test_a_missing_private_part_is_named(monkeypatch):
    monkeypatch.delattr("sacrebleu.metrics.base.Metric._extract_corpus_statistics")
    with pytest.raises(PivotError, match=r"sacrebleu lacks .*_extract_corpus_statistics"):
        check_scoring("de")


def test_stock_fairseq_reads_optional_flags_and_torch_is_left_as_it_was():
    program = """
import sys
assert "torch" not in sys.modules
import torch
before = hasattr(torch.jit, "script")
from fairseq import options
assert hasattr(torch.jit, "script") == before
parser = options.get_training_parser()
args = options.parse_args_and_arch(parser, ["data", "--arch", "lstm", "--max-tokens", "7"])
print(repr(args.max_tokens), "fairseq_pivot" in sys.modules)
"""
    assert call(sys.executable, "-c", program).splitlines()[-1] == "7 False"
