import shutil
from pathlib import Path

import pytest

from fairseq_pivot import PivotError, Translator
from fairseq_pivot.demo.grammar import sentences

STORED = Path(__file__).parents[1] / "stored/format-1/bundle"


@pytest.fixture(autouse=True)
def old_processor(monkeypatch):
    monkeypatch.setattr("fairseq_pivot.inference.engine._processor_flags", lambda: {"sse2"})


def test_seven_bits_translate_nearly_as_float32_does():
    lines = [text.fr for text in sentences(200, seed=3)]
    rounded, exact = (Translator(STORED, precision=p).translate(lines) for p in ("auto", "float32"))
    assert sum(map(str.__eq__, rounded, exact, strict=True)) >= 186


@pytest.mark.parametrize("kept", [0, 30, 5000])
def test_cut_off_weights_are_refused(tmp_path, kept):
    shutil.copytree(STORED, bundle := tmp_path / "bundle")
    weights = bundle / "ctranslate2/model.bin"
    weights.write_bytes(weights.read_bytes()[:kept])
    with pytest.raises(PivotError):
        Translator(bundle)
