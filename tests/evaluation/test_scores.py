import json
import random
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.lib_ter import translation_edit_rate
from sacrebleu.significance import PairedTest
from toy import call

from fairseq_pivot.errors import PivotError
from fairseq_pivot.evaluation.scores import METRICS, check_scoring, score
from fairseq_pivot.evaluation.significance import paired_bootstrap
from fairseq_pivot.evaluation.ter import count_edits
from fairseq_pivot.text.normalise import normalise

WORDS = [
    "der",
    "die",
    "Hund",
    "Katze",
    "läuft",
    "schläft",
    "über",
    "Straße,",
    "Haus.",
    "3,5",
    "„ja“",
    "&amp;",
    "кот",
]


def noisy(lines, share, seed):
    """Replace `share` of the words, and move a few."""
    draw = random.Random(seed)
    result = []
    for words in map(str.split, lines):
        words = [draw.choice(WORDS) if draw.random() < share else word for word in words]
        cut = draw.randint(0, len(words)) if draw.random() < share else 0
        result.append(" ".join(words[cut:] + words[:cut]))
    return result


_draw = random.Random(0)
REFERENCE = [" ".join(_draw.choices(WORDS, k=_draw.randint(0, 12))) for _ in range(520)]
SECOND_REFERENCE = noisy(REFERENCE, 0.3, seed=1)
GOOD, SIMILAR, BAD = (
    noisy(REFERENCE, share, seed) for seed, share in enumerate([0.3, 0.31, 0.6], 2)
)


@pytest.fixture
def write(tmp_path):
    def write(name, lines, encoding="utf-8", end="\n"):
        (tmp_path / name).write_bytes("".join(line + end for line in lines).encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("references", "language"), [([REFERENCE], "de"), ([REFERENCE, SECOND_REFERENCE], "zh")]
)
def test_command_equals_sacrebleu(write, references, language):
    files = [write(f"ref{number}", lines) for number, lines in enumerate(references)]
    flags = ["-i", write("hyp", GOOD), "-m", *METRICS, "-w", 10, "-l", f"fr-{language}", "--force"]
    theirs = json.loads(call("sacrebleu", *files, *flags, "--format", "json"))
    windows = write("saved", GOOD, "utf-16", "\r\n")
    flags = [*(f"--reference={file}" for file in files), "--language", language, "--json"]
    [ours] = json.loads(call("fairseq-pivot", "score", windows, *flags))
    for name, expected in zip(METRICS, theirs, strict=True):
        assert ours[name]["score"] == pytest.approx(expected["score"], abs=1e-9)
        assert ours[name]["signature"] == expected["signature"]


def test_workers_change_nothing_and_unasked_metrics_are_none():
    alone = score(GOOD, [REFERENCE], metrics=["ter"], workers=1)
    assert alone == score(GOOD, [REFERENCE], metrics=["ter"], workers=3)
    assert (alone.bleu, alone.chrf, list(alone.signatures)) == (None, None, ["ter"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 30), st.sampled_from([0, 3, 30]), st.sampled_from([4, 30, 500]), st.integers()
)
def test_fast_ter_counts_the_same_edits(length, extra, vocabulary, seed):
    # A long insertion leads the best path out of sacreBLEU's band; a small vocabulary runs into
    # its limit on candidates.
    draw = random.Random(seed)
    words = [str(draw.randrange(vocabulary)) for _ in range(length + extra)]
    reference, cut = words[:length] + ["end"] * draw.choice([0, extra]), draw.randint(0, length)
    hypothesis = words[length:] + words[cut:length] + words[:cut]
    assert count_edits(hypothesis, reference) == translation_edit_rate(hypothesis, reference)[0]


def test_fast_ter_is_exact_where_the_band_misses_the_best_path(monkeypatch):
    monkeypatch.setattr("sacrebleu.metrics.lib_ter._BEAM_WIDTH", 2)
    monkeypatch.setattr("fairseq_pivot.evaluation.ter.BAND", 2)
    for line, reference in zip(map(str.split, BAD), map(str.split, REFERENCE), strict=True):
        assert count_edits(line, reference) == translation_edit_rate(line, reference)[0]


def test_bootstrap_equals_sacrebleu():
    systems = [GOOD, SIMILAR, BAD]
    named = [(str(number), lines) for number, lines in enumerate(systems)]
    metrics = dict(zip(METRICS, [BLEU(), CHRF(), TER()], strict=True))
    signatures, theirs = PairedTest(named, metrics, [REFERENCE], "bs", n_samples=200)()
    ours = paired_bootstrap(systems, [REFERENCE], resamples=200)
    for name, their_name in zip(METRICS, signatures, strict=True):
        for row, expected in zip(ours, theirs[their_name], strict=True):
            found = row[name]
            assert (found.score, found.mean, found.margin, found.p_value) == pytest.approx(
                (expected.score, expected.mean, expected.ci, expected.p_value), abs=1e-3
            )
            assert found.signature == str(signatures[their_name])
    assert ours[2]["bleu"].p_value < 0.01 < ours[1]["bleu"].p_value


def test_command_compares_systems(write):
    files = [write("[red]good", GOOD), write("again", GOOD), "-"]
    flags = ["-r", write("ref", REFERENCE), "-m", "bleu"]
    lines = call("fairseq-pivot", "score", *files, *flags, input="\n".join(BAD)).splitlines()
    assert lines[::2] == list(map(str, files))
    for line, verdict in zip(lines[1::2], ["baseline", "p = 1.0000", "p = 0.0010"], strict=True):
        assert verdict in line and "bs:1000|seed:12345" in line


def test_command_names_both_files_and_counts(write):
    files = write("hyp", GOOD[:-1]), write("ref", REFERENCE)
    message = call("fairseq-pivot", "score", files[0], "-r", files[1], fails=True)
    assert f"{files[0]} has 519 lines, but {files[1]} has 520" in message


CHINESE = ["今天早上我和妈妈一起去 Aldi 市场。"], [["今天晚上我和妈妈一起去 Aldi 市场。"]]


@pytest.mark.parametrize("code", [None, "zh", "zh_CN", "zh-Hant", "zho", "cmn", "yue", "qaa"])
def test_chinese_is_scored_as_sacrebleu_advises(code):
    ours = score(*CHINESE, code)
    for name, metric in {"bleu": BLEU(tokenize="zh"), "ter": TER(True, False, True)}.items():
        assert getattr(ours, name) == pytest.approx(metric.corpus_score(*CHINESE).score)
        assert ours.signatures[name] == str(metric.get_signature())


@pytest.mark.parametrize(
    ("codes", "hypothesis", "reference"),
    [
        ("th tha", "ฉันไปตลาดกับแม่ตอนเช้า", "ฉันไปตลาดกับแม่ตอนเย็น"),
        ("km khm_Khmr", "ខ្ញុំទៅផ្សារជាមួយម្ដាយ", "ខ្ញុំ\u200bទៅ\u200bផ្សារ\u200bជាមួយ\u200bប្អូន"),
        ("lo", "ຂ້ອຍໄປຕະຫຼາດກັບແມ່", "ຂ້ອຍໄປຕະຫຼາດກັບພໍ່"),
        ("bo", "ང་ཁྲོམ་ལ་འགྲོ་གི་ཡིན།", "ང་ཁྲོམ་ལ་འགྲོ་གི་མིན།"),
        ("ja jpn", "私は今日母と市場へ行きます。", "私は今日母と市場へ行きました。"),
        ("am", "ልጁ፡ዛሬ፡ወደ፡ገበያ፡መጣ።", "ልጁ፡ዛሬ፡ወደ፡ገበያ፡ሄደ።"),
        (
            "ko kor",
            "나는 오늘 아침 엄마와 함께 시장에 간다",
            "나는 오늘 아침 엄마와 함께 시장에 갔다",
        ),
    ],
)
def test_a_near_miss_scores_well_in_any_script(codes, hypothesis, reference):
    for code in (None, *codes.split()):
        check_scoring(code)
        found = score([hypothesis], [[reference]], code)
        assert 50 < found.bleu < 100 and 50 < found.chrf < 100 and 0 < found.ter < 35, code


def test_characters_are_named_in_the_signature():
    signatures = score(["ฉันไป"], [["ฉันไป"]]).signatures
    assert "tok:char" in signatures["bleu"] and "tok:char" in signatures["ter"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.text("ae\u0301\u09df\u09cbក ᠠ\u180e\u202f\xa0\xad\u200b\u200d\u200f\u2060\ufeff\x1c\x92.")
)
def test_normalised_output_is_perfect_against_the_raw_reference(text):
    reference = f"one two three four {text}"
    found = score([normalise(reference)], [[reference]])
    assert (found.bleu, found.chrf, found.ter) == pytest.approx((100, 100, 0))


def test_the_signature_says_when_text_was_normalised():
    assert "unicode:nfc" in score(["läuft"], [["la\u0308uft"]]).signatures["chrf"]
    assert "unicode" not in score(["oui !"], [["oui\xa0! "]]).signatures["chrf"]


@pytest.mark.parametrize(("gap", "units"), [(" ", WORDS), ("", "กขคงจฉชซ")])
def test_a_long_line_needs_little_memory(gap, units):
    reference = random.Random(1).choices(units, k=2000)
    hypothesis = reference[:900] + reference[905:]
    score(["a"], [["a"]])
    tracemalloc.start()
    found = score([gap.join(hypothesis)], [[gap.join(reference)]], metrics=["ter"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.ter == pytest.approx(0.25) and peak < 20e6  # the full table has 32 MB of pointers


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a"], [["a"], ["a", "b"]]), "1 hypotheses, but 2 lines in reference 2"),
        ((["a"], ["a"]), "lists of references"),
        (([], [[]]), "no line"),
        ((["a"], [["a"]], None, ["meteor"]), "no metric 'meteor'"),
        ((["a " * 10_001], [["a"]]), "Line 1 has over 10,000 words"),
        ((["ก" * 200_001], [["ก"]]), "Line 1 has over .* 200,000 characters"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(PivotError, match=message):
        score(*arguments)
