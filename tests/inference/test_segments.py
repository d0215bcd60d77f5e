from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.inference.alphabet import Alphabet
from fairseq_pivot.inference.bundle import Manifest
from fairseq_pivot.inference.marked import MarkedLine
from fairseq_pivot.inference.proxies import Proxies
from fairseq_pivot.inference.segments import Segment, Segmenter
from fairseq_pivot.inference.sentence_ends import SentenceEnds
from fairseq_pivot.inference.vocabulary import SourceVocabulary
from fairseq_pivot.inference.words import Words
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.settings import SubwordSettings

TEXT = "M. Dupont dort, puis il lit le fichier a.txt ! Le chat dort. 1. Il lit ; le chien mange."


@pytest.fixture(scope="module", params=["sentencepiece", "subword_nmt"])
def subwords(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("subwords")
    (folder / "text").write_text(f"{TEXT}\n" * 3)
    return learn_subwords(
        [folder / "text"], folder, SubwordSettings(kind=request.param, size=90), 1
    )


def segmenter(subwords, max_pieces=100, without=()):
    """Its dictionary has the pieces of the text, and every letter in every place of a word."""
    letters = [c + end for c in set(TEXT) - {" "} for end in ("", "@@")]
    letters = letters if subwords.kind == "subword_nmt" else [*set(TEXT) - {" "}, "▁"]
    symbols = {*subwords.encode([TEXT])[0], *letters} - set(without)
    source = SourceVocabulary(subwords, sorted(symbols))
    manifest = Manifest("fr", "el", max_pieces, 100, 1, "ctranslate2")
    words = Words(subwords.path, manifest, source, "GREEK")  # so that no name is copied
    splitter = Segmenter(source, words, Proxies(source, [], False), "fr", max_pieces, " ")
    return lambda line: [p for p in splitter.split(MarkedLine(line)) if isinstance(p, Segment)]


def texts(subwords, parts):
    return [subwords.decode(part.pieces) for part in parts]


@pytest.mark.parametrize(
    "sentences",
    [
        ["M. Dupont dort.", "Le chat dort !", "Il lit."],
        ["Le chat lit le fichier a.Dupont"],
    ],
)
def test_sentence_ends(subwords, sentences):
    assert texts(subwords, segmenter(subwords)(" ".join(sentences))) == sentences


@pytest.mark.parametrize(
    ("codes", "sentences"),
    [
        ("am amh ti", ["ልጁ መጣ፡፡ ", "እናቱ፡ሄደች። ", "ልጁ መጣ:: ", "እናቱ ሄደች፡፡"]),
        ("bo bod dz", ["ང་འགྲོ་གི་ཡིན། ", "ཁོ་ཡོང་ངོ་། །", "ཁོ་ཡོང་གི་རེད།"]),
        ("km khm", ["ខ្ញុំទៅផ្សារ។ ", "ត្រី សាច់ ។ល។ នៅផ្ទះ។", "គាត់នៅផ្ទះ៕"]),
        ("hy hye hyw", ["Նա եկավ 12:30 ժամին: ", "Գնա՜ տուն։ ", "Ինչո՞ւ գնացինք:"]),
        ("my mya shn", ["မြို့၏ ဈေးသည်၊ ကြီးသည်။ ", "ဈေးသည် ကြီးသည်။"]),
        ("de DE deu deu_Latn ger", ["Sie kommt am 21. Mai. ", "Gut so."]),
        ("hi npi mai qaa", ["वह आया। ", "हम गए| ", "वह आया॥"]),
        ("bn asm", ["সে এল৷ ", "আমরা গেলাম।"]),
        ("ur urd", ["وہ آیا۔ ", "ہم گئے؟ ", "وہ آیا۔"]),
        ("sat", ["ᱟᱢ ᱥᱮᱱ ᱾ ", "ᱤᱧ ᱦᱮᱡ ᱾"]),
        ("th tha", ["เขาเกิดปี พ.ศ. 2500 ที่นี่"]),
        ("ja jpn", ["「行く。」と言った。", "そうだ。"]),
        ("el ell", ["Τι κάνεις; ", "Καλά."]),
    ],
)
def test_sentence_ends_in_other_scripts(codes, sentences):
    text = "".join(sentences)
    for code in codes.split():
        ends = [0, *SentenceEnds(code)(text), len(text)]
        assert [text[start:end] for start, end in pairwise(ends)] == sentences, code


def test_separators_that_the_model_never_saw_are_read_as_plain_text():
    line = "a\u202fb\u180ea\u200bb"
    assert Alphabet("ab").respelt(line) == "a bab"
    knowing = Alphabet(line)
    assert knowing.lift(knowing.respelt(line))[0] == line


def test_long_sentence_is_halved_at_its_strongest_break(subwords):
    halves = ["le chat dort, le chien mange ;", "puis il lit, il lit le fichier le chat"]
    limit = max(len(part.pieces) for half in halves for part in segmenter(subwords)(half))
    assert texts(subwords, segmenter(subwords, limit)(" ".join(halves))) == halves


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text(sorted(set(TEXT) - {"1"}), max_size=200), st.integers(2, 20))
def test_parts_fit_and_lose_no_character(subwords, line, limit):
    line = normalise("le " + line.replace(".", ". "))  # with no file name, which is copied
    parts = segmenter(subwords, limit)(line)
    assert all(0 < len(part.pieces) <= limit for part in parts)
    assert "".join(texts(subwords, parts)).replace(" ", "") == line.replace(" ", "")


def test_piece_missing_from_the_dictionary_is_spelt_out(subwords):
    [whole] = subwords.encode(["le"])
    [longest] = whole
    [segment] = segmenter(subwords, without=[longest])("le")
    assert longest not in segment.pieces and subwords.decode(segment.pieces) == "le"


@pytest.mark.parametrize(
    ("text", "plain", "kept"),
    [
        ("l’été…", "l'été...", []),
        ("Été", "été", []),
        ("le Dvořák 🙂 thé", "le thé", [(3, " Dvořák 🙂 ")]),
        ("le🙂thé", "le thé", [(2, "🙂")]),
        ("le < thé et e > t", "le thé et e t", [(3, " < "), (12, " > ")]),
    ],
)
def test_lifting(text, plain, kept):
    assert Alphabet("léthe'.").lift(text) == (plain, kept)
