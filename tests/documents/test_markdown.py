import lxml.html
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

# What stands between « and » is to be translated.
PAGE = """\
---
title: la reine
---

# «un titre» {#titre}

«un titre»
===

## «t» ##

- [ ] «une tâche»
  1. «la» **«reine»** `du_code` «et» [«un lien»](a_b.md "titre")
\t- «un» ![«une image»](a.png) «et» <https://example.org/a> «ou» https://example.org/_a_?b&c

> [!NOTE]
> «une note»[^1] «de» $x_a$ «et» [«ce nom»][nom] «ou» <kbd>Alt</kbd>\\
> «la suite»

[^1]: «en bas»
[^2]: «plus bas»

[^3]: «mot»

$$
a b

c
$$

«une» [![](a.png)](b) «icône»

| «a» | «a» | `b\\|c` «d» |
|---|:-:|---|
| «e» \\| «f» | | «e» |

```sh
du code
```

    du code

!!! note
    «un avis»

<p align="center"><img alt="«un logo»" src="a.png"> «du texte»</p>

<div translate="no">

pas ceci

</div>

«mais» <abbr title="«cela»">«ceci»</abbr> {{ page.nom }} :smile:

[nom]: https://example.org "titre"
"""


def test_only_the_text_of_a_page_changes(translated):
    parts = PAGE.replace("»", "«").split("«")
    source = "".join(parts)
    parts[1::2] = map(str.upper, parts[1::2])
    assert translated("md", source) == "".join(parts)
    assert translated("md", source, str) == source


@pytest.mark.parametrize(
    ("source", "model", "expected"),
    [
        (
            "> - la *reine\n>   porte*\n",
            {'la <g id="1">reine porte</g>': 'A <g id="1">B</g>'},
            "> - A *B*\n",
        ),
        ("[nom] a\n\n[nom]: b", {'<g id="1">nom</g> a': '<g id="1">N</g>'}, "[N][nom]\n\n[nom]: b"),
        ("a `b` c[^1]", {'a {x1} c<x id="2"/>': '{x1} C<x id="2"/>'}, "`b` C[^1]"),
        ("a _b_", {'a <g id="1">b</g>': '女<g id="1">王</g>'}, "女*王*"),
        ("a **b**", {'a <g id="1">b</g>': '<g id="1"> B </g>A'}, "**B** A"),
        ("a [b](c)", {'a <g id="1">b</g>': 'A!<g id="1">B</g>!'}, "A\\![B](c)!"),
        ("a \\*b\\* &amp; c", {"a *b* & c": "A *B* & C_D!"}, "A \\*B\\* & C_D!"),
        ("a", {"a": "# 1. <b>"}, "\\# 1. \\<b>"),
        ("a", {"a": "1. Mai"}, "1\\. Mai"),
        ("# a", {"a": "1. Mai #"}, "# 1. Mai \\#"),
        ("|a|\n|-|", {"a": "b | c"}, "|b \\| c|\n|-|"),
    ],
)
def test_markup_survives_and_none_is_added(translated, source, model, expected):
    assert translated("md", source, model) == expected


@settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.sampled_from(["a", "# a", "- a", "> a", "a\n===", "|a|\n|-|"]),
    st.lists(st.sampled_from([*"*_`#[]()<>!|\\-+=~&:$ b", "1.", "<b>", "&lt;"]), min_size=1),
)
def test_any_translation_is_shown_as_text(translated, source, pieces):
    def shown(markdown):
        page = lxml.html.fromstring(MarkdownIt("js-default", {"html": True}).render(markdown))
        return [element.tag for element in page.iter()], page.text_content().split()

    text = "".join(pieces) if "".join(pieces).strip() else "b"
    assert shown(translated("md", source, {"a": text})) == (shown(source)[0], text.split())
