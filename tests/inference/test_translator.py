import os
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import call

from fairseq_pivot import Translator
from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation.scores import score
from fairseq_pivot.inference.bundle import Manifest


def bleu(hypotheses, references):
    return score(hypotheses, [references], metrics=["bleu"]).bleu


@pytest.mark.parametrize("options", [{}, {"shortlist": True}, {"precision": "float32"}])
def test_translates_well(fr_en_bundle, test_set, options):
    assert bleu(Translator(fr_en_bundle, **options).translate(test_set["fr"]), test_set["en"]) > 80


def test_cascade_is_one_model_after_the_other(fr_en_bundle, en_de_bundle, translator, test_set):
    cascade = Translator(fr_en_bundle, en_de_bundle)
    german = cascade.translate(test_set["fr"])
    assert german == Translator(en_de_bundle).translate(translator.translate(test_set["fr"]))
    assert bleu(german, test_set["de"]) > 50
    assert (cascade.source_lang, cascade.target_lang) == ("fr", "de")
    with pytest.raises(PivotError, match=r"writes de, but .* reads fr"):
        Translator(en_de_bundle, fr_en_bundle)


def relabelled(bundle, folder, target):
    copy = shutil.copytree(bundle, folder / target)
    (copy / "dict.en.txt").rename(copy / f"dict.{target}.txt")
    replace(Manifest.read(copy), target_lang=target).write(copy)
    return copy


def test_cascade_chains_equivalent_codes(fr_en_bundle, en_de_bundle, test_set, tmp_path):
    lines = test_set["fr"][:3]
    cascade = Translator(relabelled(fr_en_bundle, tmp_path, "eng_Latn"), en_de_bundle)
    assert cascade.translate(lines) == Translator(fr_en_bundle, en_de_bundle).translate(lines)


@pytest.mark.parametrize(("target", "gap"), [("jav", " "), ("th", " "), ("cmn", ""), ("jpn", "")])
def test_sentences_are_joined_as_the_target_is_written(
    fr_en_bundle, translator, test_set, tmp_path, target, gap
):
    lines = test_set["fr"][:2]
    joined = Translator(relabelled(fr_en_bundle, tmp_path, target)).translate([" ".join(lines)])
    assert joined == [gap.join(translator.translate(lines))]


@pytest.mark.parametrize("in_child", ["print(*translator.translate([line]))", "print(expected)"])
def test_a_forked_process_translates_and_exits(fr_en_bundle, test_set, in_child):
    script = f"""
import os, signal, sys
from fairseq_pivot import Translator
translator, line = Translator(sys.argv[1], threads=2), sys.argv[2]
[expected] = translator.translate([line])
if not os.fork():
    signal.alarm(60)
    {in_child}
    sys.exit()
assert os.wait()[1] == 0
print(*translator.translate([line]))
"""
    arguments = [sys.executable, "-c", script, fr_en_bundle, test_set["fr"][0]]
    child, parent = subprocess.check_output(arguments).splitlines()
    assert child == parent


def test_neighbours_and_threads_change_nothing(fr_en_bundle, translator, test_set):
    # Shuffled words leave the model unsure, so that the last bit of a sum decides.
    draw = random.Random(1)
    words = " ".join(test_set["fr"]).split()
    lines = [" ".join(draw.sample(words, draw.randint(1, 12))) for _ in range(200)]
    alone = Translator(fr_en_bundle, threads=1)
    with ThreadPoolExecutor(3) as callers:
        one_by_one = list(callers.map(lambda line: alone.n_best([line], 1)[0], lines))
    assert translator.n_best(lines, 1) == one_by_one


def test_spelling_of_white_space_and_accents_changes_nothing(translator, test_set):
    messy = [f"\ufeff {normalize('NFD', s)}\r".replace(" ", "\u00a0\u2028") for s in test_set["fr"]]
    assert translator.translate(messy) == translator.translate(test_set["fr"])


def test_lines_with_no_word_are_copied(translator):
    lines = ["", " \t", "* * *", "🙂", "<hr/>", "12.5 %"]
    assert translator.translate(lines) == ["", "", *lines[2:]]
    assert translator.translate([]) == []


def test_paragraph_is_translated_to_its_end(translator, test_set):
    sentences = test_set["fr"] * 5
    assert translator.translate([" ".join(sentences)]) == [
        " ".join(translator.translate(sentences))
    ]


def test_endless_sentence_is_not_cut_short(translator, test_set):
    clauses = [line.rstrip(" .!?").lower() for line in test_set["fr"] * 5]
    [translation] = translator.translate([" ".join(clauses)])
    assert len(translation.split()) > len(" ".join(test_set["en"] * 5).split()) / 2


def test_markup_goes_round_the_model(translator, test_set):
    first, second = test_set["fr"][:2]
    template = '<p class="a. B"><b>{}</b> 🙂 {}</p><li>{}</li>'
    plain = translator.translate([first, second, first])
    assert translator.translate([template.format(first, second, first)]) == [
        template.format(*plain)
    ]


@pytest.mark.parametrize("item", ["🙂", "Москва", "<x id='1'/>", "https://example.org/a?b=c"])
def test_unreadable_item_comes_back_and_changes_nothing_else(translator, test_set, item):
    lines = [line.replace(" ", f" {item} ", 1) for line in test_set["fr"]]
    plain = translator.translate(test_set["fr"])
    for marked, expected in zip(translator.translate(lines), plain, strict=True):
        assert marked.count(item) == 1
        assert marked.replace(item, "").replace(" ", "") == expected.replace(" ", "")


def test_entities_are_read_and_the_output_is_escaped(translator, test_set):
    line = next(line for line in test_set["fr"] if "é" in line)
    [plain] = translator.translate([line])
    assert translator.translate([line.replace("é", "&eacute;") + " &lt;"]) == [plain + " &lt;"]


def test_n_best_is_ranked_and_starts_with_the_translation(translator, test_set):
    one, other = test_set["fr"][:2]
    lines = [one, other, f"{one} {other}"]
    *ranked, blank = translator.n_best([*lines, ""], 4)
    assert blank == [("", 0)]
    assert [hypotheses[0].text for hypotheses in ranked] == translator.translate(lines)
    for hypotheses in ranked:
        scores = [hypothesis.score for hypothesis in hypotheses]
        assert len(scores) == 4 and scores == sorted(scores, reverse=True) and scores[0] < 0
    assert {h.text for h in ranked[2]} <= {
        f"{a.text} {b.text}" for a in ranked[0] for b in ranked[1]
    }


FRAGMENTS = ["le", "chat", " ", " ", ". ", "<b>", "</b>", "<p>", "<", "&amp;", "@@", "▁", "\n", "’"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS) | st.characters()).map("".join), max_size=4))
def test_any_text_gives_one_line_with_its_tags_in_order(translator, lines):
    for line, translation in zip(lines, translator.translate(lines), strict=True):
        assert len(translation.splitlines()) <= 1
        assert not re.search("<unk>|<s>|<blank>|madeupword|⁇", translation)
        assert re.findall("</?[bp]>", translation) == re.findall("</?[bp]>", line)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam_size": 0}, "beam size"),
        ({"beam_size": 10**9}, "beam size"),
        ({"threads": 0}, "threads"),
        ({"device": "tpu"}, "auto, cpu, cuda"),
        ({"precision": "int3"}, "int3"),
    ],
)
def test_wrong_setting_is_named(fr_en_bundle, options, message):
    with pytest.raises(PivotError, match=message):
        Translator(fr_en_bundle, **options)


def test_wrong_input_is_named(translator, fr_en):
    with pytest.raises(TypeError, match="list of lines"):
        translator.translate("Le chat dort.")
    with pytest.raises(PivotError, match="1,000,001 characters"):
        translator.translate(["a" * 1_000_001])
    with pytest.raises(PivotError, match="beam size, 5"):
        translator.n_best(["Le chat dort."], 6)
    with pytest.raises(PivotError, match="fairseq-pivot export"):
        Translator(fr_en)


def test_imports_no_torch_and_leaves_the_environment(fr_en_bundle):
    script = (
        "import os, sys, fairseq_pivot;"
        "fairseq_pivot.Translator(sys.argv[1]).translate(['Le chat dort.']);"
        "print({'torch', 'fairseq'} & set(sys.modules), os.getenv('CT2_FORCE_CPU_ISA'))"
    )
    before = os.getenv("CT2_FORCE_CPU_ISA")
    assert call(sys.executable, "-c", script, fr_en_bundle) == f"set() {before}\n"
