import pytest

from fairseq_pivot.text.tags import is_language_tag, language_tag, strip_html


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("<p class='a'>wo<B>rd</B><!-- note --></p>", " word  "),
        ("a <b and c> d <unk> </s> &amp;", "a <b and c> d <unk> </s> &amp;"),
    ],
)
def test_only_html_is_stripped(line, right):
    assert strip_html(line) == right


def test_language_tag():
    assert language_tag("sr@latin") == "<2sr@latin>"
    assert is_language_tag("<2sr@latin>") and not is_language_tag("<unk>")
