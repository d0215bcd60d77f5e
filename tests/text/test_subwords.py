import io
import random
import shutil
import subprocess
import sys
from collections import Counter

import pytest
import sentencepiece
from hypothesis import given, settings
from hypothesis import strategies as st
from subword_nmt.apply_bpe import BPE

from fairseq_pivot.errors import PivotError
from fairseq_pivot.text import learning
from fairseq_pivot.text.dictionary import check_unknown_share, write_dictionary
from fairseq_pivot.text.learning import learn_subwords
from fairseq_pivot.text.marks import SPECIALS
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.segmenting import count_pieces, segmented_lines, write_lines
from fairseq_pivot.text.settings import SubwordSettings
from fairseq_pivot.text.subwords import load_subwords

KINDS = {
    "bpe": {},
    "unigram": {"algorithm": "unigram"},
    "subword_nmt": {"kind": "subword_nmt"},
    "fastbpe": {"kind": "fastbpe"},
}
AWKWARD = ["@@", "a@@", "@@@", "@", "</w>", "a</w>", "▁", "😀", "½", "語", *sorted(SPECIALS)]
ORDINARY = "Écrivez <unk> ou @@ ici, a@@ et </s> ½"


def sentences(count, seed=0, extra=()):
    draw = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdklmnprst" for vowel in "aeéiou"]

    def word():
        return "".join(draw.choices(syllables, k=draw.randint(1, 4)))

    return [" ".join([*(word() for _ in range(8)), *extra]) for _ in range(count)]


def learn(folder, lines, size=300, seed=1, **chosen):
    folder.mkdir(exist_ok=True)
    text = folder / "text"
    text.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return learn_subwords([text], folder / "model", SubwordSettings(size=size, **chosen), seed)


def needs(kind):
    if kind == "fastbpe":
        pytest.importorskip("fastBPE")
    return KINDS[kind]


@pytest.fixture(params=KINDS, scope="module")
def chosen(request):
    return needs(request.param)


@pytest.fixture(scope="module")
def model(chosen, tmp_path_factory):
    """Learnt on text in which the awkward words are common enough to become pieces."""
    return learn(tmp_path_factory.mktemp("subwords"), sentences(200, extra=AWKWARD), **chosen)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*AWKWARD, " ", " "]) | st.text(max_size=4)).map("".join))
def test_any_text_survives_the_round_trip(model, text):
    line = normalise(text)
    [pieces] = model.encode([line])
    assert model.decode(pieces) == line
    assert " ".join(pieces).split() == pieces
    assert SPECIALS.isdisjoint(pieces)


def test_narrow_and_invisible_separators_survive_the_dictionary(chosen, model, tmp_path):
    from fairseq.data import Dictionary

    line = "ᠮᠣᠩᠭᠣᠯ\u202fᠤᠨ ᠬᠠᠷ\u180eᠠ ខ្ញុំ\u200bទៅ"
    for subwords in (model, learn(tmp_path, [line] * 50, **chosen)):
        [pieces] = subwords.encode([line])
        write_dictionary(Counter(pieces), tmp_path / "dict")
        dictionary = Dictionary.load(str(tmp_path / "dict"))
        ids = dictionary.encode_line(" ".join(pieces), add_if_not_exist=False)
        assert subwords.decode(dictionary.string(ids).split()) == line


def test_a_special_symbol_in_an_unseen_script_stays_text(tmp_path):
    model = learn(tmp_path, ["这是一个句子"] * 5)
    [pieces] = model.encode(["这是<unk>句子"])
    assert SPECIALS.isdisjoint(pieces)
    assert model.decode(pieces) == "这是<unk>句子"


def test_fairseqs_own_encoder_agrees(model):
    from argparse import ArgumentParser

    from fairseq.data import encoders
    from fairseq.dataclass.utils import gen_parser_from_dataclass
    from fairseq.registry import REGISTRIES

    parser = ArgumentParser()
    parser.add_argument("--bpe")
    gen_parser_from_dataclass(parser, REGISTRIES["bpe"]["dataclass_registry"][model.kind]())
    stock = encoders.build_bpe(parser.parse_args(model.fairseq_flags()))
    for line in (ORDINARY, *sentences(5, seed=9)):
        assert stock.encode(line).split() == model.encode([line])[0]
        assert stock.decode(stock.encode(line)) == line


def test_learning_repeats_in_another_folder_and_the_folder_moves(model, chosen, tmp_path):
    again = learn(tmp_path, sentences(200, extra=AWKWARD), **chosen)
    assert again.content == model.content
    moved = load_subwords(shutil.move(tmp_path / "model", tmp_path / "moved"))
    assert moved.encode([ORDINARY]) == model.encode([ORDINARY])


def test_a_bare_file_loads_and_can_be_adopted(model, chosen, tmp_path):
    bare = shutil.copy(model.path, tmp_path / "mine")
    adopted = learn_subwords([], tmp_path / "model", SubwordSettings(model=bare, **chosen), 1)
    for other in (load_subwords(bare), adopted):
        assert (other.kind, other.encode([ORDINARY])) == (model.kind, model.encode([ORDINARY]))


@pytest.mark.parametrize("kind", ["subword_nmt", "fastbpe"])
@pytest.mark.parametrize(
    "codes",
    [
        "#version: 0.2\nl o\nlo w</w>\n@ @</w>\no w</w>\nl ow</w>\n",
        "l o 9\r\nlo w</w> 8\r\n@ @</w> 7\r\n",
    ],
)
def test_either_tools_codes_serve_both_kinds(kind, codes, tmp_path):
    (tmp_path / "codes").write_bytes(codes.encode())
    chosen = SubwordSettings(model=tmp_path / "codes", **needs(kind))
    model = learn_subwords([], tmp_path / "model", chosen, 1)
    assert model.kind == kind
    assert model.encode(["low lower @@"]) == [["low", "lo@@", "w@@", "e@@", "r", "@@@", "@"]]


def test_old_codes_split_as_subword_nmt_splits_them(tmp_path):
    codes = "l o\nlo w\nw </w>\n"
    (tmp_path / "codes").write_text(codes)
    pieces = BPE(io.StringIO(codes)).segment("low lower").split()
    assert load_subwords(tmp_path / "codes").encode(["low lower"]) == [pieces]


def test_a_users_model_with_byte_fallback_round_trips(tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences(100)),
        model_prefix=tmp_path / "mine",
        vocab_size=330,
        byte_fallback=True,
        user_defined_symbols=["<pad>"],
        minloglevel=2,
    )
    model = load_subwords(tmp_path / "mine.model")
    [pieces] = model.encode(["bala 😀 <pad>"])
    assert "<0xF0>" in pieces and "<pad>" not in pieces
    assert model.decode(pieces) == "bala 😀 <pad>"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"l o\nthis is no merge\n", "line 2: not a BPE merge"),
        (b"\nnot a protocol buffer", "neither a SentencePiece model nor BPE codes"),
        (b"#version: 0.2\n", "holds no BPE merges"),
    ],
)
def test_a_file_that_is_no_model_is_named(content, message, tmp_path):
    (tmp_path / "mine").write_bytes(content)
    with pytest.raises(PivotError, match=f"mine.*{message}"):
        load_subwords(tmp_path / "mine")


@pytest.mark.parametrize("count", [1, 30])
def test_a_small_corpus_gets_a_vocabulary_that_covers_new_text(chosen, count, tmp_path, caplog):
    lines = sentences(count)
    model = learn(tmp_path, lines, size=16000, **chosen)
    assert "too small for 16,000 subwords" in caplog.text
    assert model.decode(model.encode(lines)[0]) == lines[0]
    if count > 1:
        known = {piece for pieces in model.encode(lines) for piece in pieces}
        new = [piece for pieces in model.encode(sentences(30, seed=1)) for piece in pieces]
        assert sum(piece not in known for piece in new) < 0.1 * len(new)


def test_a_large_alphabet_gets_a_larger_vocabulary(tmp_path, caplog):
    learn(tmp_path, ["".join(map(chr, range(0x100, 0x200)))], size=100)
    assert "too many characters for 100 subwords" in caplog.text


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_han_characters_leave_room_for_other_subwords(tmp_path, algorithm):
    draw, latin = random.Random(0), sentences(300)
    han = ["".join(chr(0x4E00 + draw.randrange(1000)) for _ in range(20)) for _ in range(300)]
    alone, mixed = (
        sum(map(len, learn(tmp_path, lines, algorithm=algorithm).encode(latin)))
        for lines in (latin, latin + han)
    )
    assert mixed < 1.15 * alone


def test_a_few_han_characters_do_not_change_the_size(tmp_path):
    model = learn(tmp_path, [*sentences(300), "北京"])
    assert len(sentencepiece.SentencePieceProcessor(model_proto=model.content)) == 300


def test_a_huge_corpus_is_sampled_by_the_seed(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "SAMPLE_BYTES", 5000)
    first, again, other = (learn(tmp_path, sentences(500), seed=s).content for s in (1, 1, 2))
    assert first == again != other


def test_fairseq_reads_the_segmented_text_with_the_dictionary(model, tmp_path):
    from fairseq.data import Dictionary

    lines = [ORDINARY, "", "a\u2028b\rc"]
    (tmp_path / "text").write_bytes("\n".join(lines).encode())
    write_lines(segmented_lines(model, [tmp_path / "text"]), tmp_path / "out")
    write_dictionary(count_pieces(model, [tmp_path / "text"]), tmp_path / "dict")
    dictionary = Dictionary.load(str(tmp_path / "dict"))
    segmented = (tmp_path / "out").read_text(encoding="utf-8").splitlines()
    assert [model.decode(line.split()) for line in segmented] == list(map(normalise, lines))
    assert min(dictionary.index(piece) for piece in " ".join(segmented).split()) > dictionary.unk()


def test_the_dictionary_has_one_order(tmp_path):
    write_dictionary(Counter(b=1, a=1, c=2), tmp_path / "dict")
    assert (tmp_path / "dict").read_text() == "c 2\na 1\nb 1\n"


def test_many_unknown_pieces_are_refused():
    check_unknown_share(Counter(le=9, кот=1), {"le"}, "valid.fr")
    with pytest.raises(PivotError, match=r"75% of the subwords in valid\.fr .*кот"):
        check_unknown_share(Counter(le=1, кот=3), {"le"}, "valid.fr")


def test_han_text_may_have_more_unknown_pieces_but_not_only_those():
    check_unknown_share(Counter(我=6, 鑫=4), {"我"}, "valid.zh")
    with pytest.raises(PivotError, match="90% of the subwords"):
        check_unknown_share(Counter(我=1, 鑫=9), {"我"}, "valid.zh")


def test_only_sentencepiece_has_unigram():
    with pytest.raises(ValueError, match="no unigram"):
        SubwordSettings(kind="fastbpe", algorithm="unigram")


def test_encoding_imports_nothing_heavy(model):
    script = (
        "import sys, pathlib, fairseq_pivot.text.subwords as s;"
        "s.load_subwords(pathlib.Path(sys.argv[1])).encode(['a']);"
        "print(*{'pydantic', 'torch', 'fairseq'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, model.path]).strip() == b""


def test_a_text_is_split_word_by_word_as_its_lines_would_be(model, tmp_path):
    assert_split_as_lines(model, tmp_path)


@pytest.mark.parametrize("option", ["split_by_whitespace", "add_dummy_prefix"])
def test_a_model_that_looks_across_spaces_gets_whole_lines(tmp_path, option):
    with (tmp_path / "own.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences(200, extra=["de la"])),
            model_writer=file,
            model_type="bpe",
            vocab_size=100,
            minloglevel=2,
            **{option: False},
        )
    assert_split_as_lines(load_subwords(tmp_path / "own.model"), tmp_path)


def assert_split_as_lines(model, folder):
    lines = ["", "x" * 99, *sentences(30, seed=5, extra=["de la", *AWKWARD])]
    (text := folder / "lines").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    expected = model.encode(list(map(normalise, lines)))
    assert list(segmented_lines(model, [text])) == expected
    assert count_pieces(model, [text]) == Counter(piece for line in expected for piece in line)
