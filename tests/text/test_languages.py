import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_pivot.text import languages


@pytest.mark.parametrize(
    ("code", "standard", "macrolanguage", "script"),
    [
        ("deu_Latn", "de", "de", "Latn"),
        ("DE", "de", "de", "Latn"),
        ("ger", "de", "de", "Latn"),
        ("khm", "km", "km", "Khmr"),
        ("jpn", "ja", "ja", "Jpan"),
        ("prs", "prs", "fa", "Arab"),
        ("cmn", "cmn", "zh", "Hans"),
        ("zh-yue", "yue", "zh", "Hant"),
        ("zho", "zh", "zh", "Hans"),
        ("zh_tw", "zh", "zh", "Hant"),
        ("sr_RS.UTF-8@latin", "sr", "sr", "Latn"),
        ("hrv", "hr", "hr", "Latn"),
        ("cnr", "cnr", "sh", "Cyrl"),
        ("twi", "tw", "tw", "Latn"),
        ("tgl", "tl", "tl", "Latn"),
        ("iw", "he", "he", "Hebr"),
        ("qaa-x-thai", "qaa", "qaa", None),
        ("lowland", "lowland", "lowland", None),
    ],
)
def test_what_a_code_names(code, standard, macrolanguage, script):
    assert languages.standard_code(code) == standard
    assert languages.macrolanguage(code) == macrolanguage
    assert languages.script_of(code) == script


def test_spacing_follows_the_script():
    unspaced = "zh cmn yue zho_Hant jpn th tts lo khm my shn ksw bo dz ii jv-Java"
    assert all(map(languages.is_written_without_spaces, unspaced.split()))
    spaced = "zh-Latn jv jav ko vi am tha_Latn zha qaa"
    assert not any(map(languages.is_written_without_spaces, spaced.split()))


def test_spacing_is_judged_from_text():
    unspaced = ["打开 PDF 文件", "เปิดไฟล์", "ខ្ញុំទៅផ្សារ។", "ファイル", "ང་འགྲོ།"]
    assert all(map(languages.is_unspaced_text, unspaced))
    assert not any(
        map(languages.is_unspaced_text, ["", "12", "파일 열기", "He lives in 北京 now."])
    )
    assert not re.search(f"[{languages.UNSPACED_LETTERS}]", "a1 ๑๒ ។ ។១ 。、・ ။ ་ །")


@pytest.mark.parametrize(
    ("code", "tags", "found"),
    [
        ("fr", "fra FR fr-FR", "FR"),
        ("tw", "ak twi", "twi"),
        ("fil", "tl", "tl"),
        ("tgl", "fil tl", "tl"),
        ("sw", "swc swh_Latn", "swh_Latn"),
        ("zh-Hant", "zh zh-CN zh-TW", "zh-TW"),
        ("zh_CN", "zho_Hant zho_Hans", "zho_Hans"),
        ("sr-Latn", "sr sr@latin", "sr@latin"),
        ("pt_br", "pt pt-PT por-BR", "por-BR"),
        ("pt-BR", "pt pt-PT", "pt"),
        ("prs", "fa-IR fa-AF", "fa-AF"),
        ("ca_valencia", "ca ca@valencia", "ca@valencia"),
        ("qaa_x_lowland", "qaa-x-highland qaa-x-lowland", "qaa-x-lowland"),
        ("fa", "prs", None),
        ("prs", "fa fas pes", None),
        ("swh", "swc", None),
        ("swc", "sw swh", None),
        ("sr", "cnr hr sh", None),
        ("zh", "yue", None),
        ("zh-Hans", "zh-TW zh-HK", None),
        ("sr-Cyrl", "sr@latin", None),
    ],
)
def test_the_closest_tag_is_found(code, tags, found):
    place = languages.find_language(tags.split(), code)
    assert (None if place is None else tags.split()[place]) == found


@pytest.mark.parametrize("tags", [("zh-TW", "zh-CN"), ("zh-Hant", "cmn_Hans")])
def test_two_varieties_are_never_chosen_between(tags):
    with pytest.raises(ValueError, match=f"both '{tags[0]}' and '{tags[1]}' could be zh"):
        languages.find_language(tags, "zh")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(*[st.text("azhrstwLn-_@x1. ", max_size=8)] * 2)
def test_any_string_is_a_code(one, other):
    assert languages.same_language(one, one)
    assert languages.same_language(one, other) == languages.same_language(other, one)
    assert languages.is_written_without_spaces(one) in (True, False)
