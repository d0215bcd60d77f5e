import shutil
from dataclasses import replace

import pytest

from fairseq_pivot import Translator
from fairseq_pivot.inference.bundle import Manifest
from fairseq_pivot.inference.length_penalty import CANDIDATES, FEWEST_LINES, choose_length_penalty


@pytest.fixture
def bundle(fr_en_bundle, tmp_path):
    return shutil.copytree(fr_en_bundle, tmp_path / "bundle")


@pytest.fixture
def muddled(test_set):
    """Lines that the model is unsure of, so that its beam holds translations of many lengths."""
    words = [line.rstrip(".").lower().split() for line in test_set["fr"]]
    return [" ".join(own) for line in words for own in (line[::-1], sorted(line))]


@pytest.mark.parametrize("penalty", CANDIDATES[:2])
def test_the_penalty_that_writes_the_references_is_stored_and_used(bundle, muddled, penalty):
    references = Translator(bundle, length_penalty=penalty).translate(muddled)
    choose_length_penalty(bundle, muddled, references, threads=1)
    assert Manifest.read(bundle).length_penalty == penalty
    assert Translator(bundle).translate(muddled) == references


def test_a_few_lines_choose_nothing(bundle, muddled):
    lines = muddled[: FEWEST_LINES - 1]
    choose_length_penalty(bundle, lines, Translator(bundle, length_penalty=2).translate(lines), 1)
    assert Manifest.read(bundle).length_penalty == 1


def test_a_given_penalty_wins_and_none_changes_a_translations_confidence(bundle, muddled):
    plain = Translator(bundle).review(muddled)
    replace(Manifest.read(bundle), length_penalty=2.2).write(bundle)
    assert Translator(bundle, length_penalty=1).review(muddled) == plain
    longer = Translator(bundle).review(muddled)
    assert sum(len(line.text) for line in longer) > sum(len(line.text) for line in plain)
    pairs = zip(plain, longer, strict=True)
    same = [(a, b) for a, b in pairs if a.text == b.text and "loop" not in a.reasons + b.reasons]
    assert len(same) > 20
    assert [a.confidence for a, _ in same] == pytest.approx([b.confidence for _, b in same], 1e-3)
