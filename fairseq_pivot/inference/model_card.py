"""The model card: a bundle's README.md, which tells a stranger what the model is.

It is made from the manifest alone, which holds no path and none of the training text.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairseq_pivot.files import write_whole
from fairseq_pivot.text.languages import english_name, is_registered, standard_code

if TYPE_CHECKING:
    from fairseq_pivot.inference.bundle import Manifest

CARD = "README.md"
_METRICS = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER"}
_MARKUP = re.compile(r"[\\`*_\[\]<>|&#~$]")
_SEAL = "<!-- fairseq-pivot keeps this card up to date until you edit it. {} -->\n"

_USE = """\
## Use

```sh
fairseq-pivot translate FOLDER < text > translation
```

`fairseq-pivot convert` writes the model for transformers or Argos Translate."""

CONVERSION_LOSSES = """\
## What a converted model loses

A converted model has the same weights, but other code runs them. So:

- Nothing guarantees that numbers, placeholders and tags reach the translation unchanged.
- Characters that the model lacks are no longer copied, and long sentences are not split.
- There is no list of terms, and no marking of doubtful lines.
- The scores above were measured with fairseq-pivot, and may be lower there."""


def write_card(bundle: Path, manifest: Manifest) -> None:
    """Write the card, unless the user has edited it or put another README.md there."""
    if _edited(bundle) is None:
        text = _joined(*_description(manifest), _USE, CONVERSION_LOSSES).encode()
        write_whole(bundle / CARD, text + _seal(text))


def converted_card(bundle: Path, manifest: Manifest, use: str, own_losses: str) -> bytes:
    """The card of a converted model. It starts with the bundle's, if the user has edited that."""
    edited = _edited(bundle)
    start = edited + b"\n" if edited else _joined(*_description(manifest)).encode()
    return start + _joined(use, f"{CONVERSION_LOSSES}\n{own_losses}").encode()


def origins(manifest: Manifest) -> list[dict[str, Any]]:
    """The `name`, `revision` and `licence` of each model from elsewhere that went into this."""
    models = [*filter(None, [manifest.pretrained]), *manifest.provenance.get("pretrained", [])]
    found: dict[str, dict[str, Any]] = {}
    for model in models:
        found.setdefault(model["revision"], {k: model[k] for k in ("name", "revision", "licence")})
    return list(found.values())


def _edited(bundle: Path) -> bytes | None:
    """The card's content, if it is not as we wrote it."""
    if not (bundle / CARD).exists():
        return None
    content = (bundle / CARD).read_bytes()
    return None if content.endswith(_seal(content[: -len(_seal(b""))])) else content


def _seal(text: bytes) -> bytes:
    return _SEAL.format(hashlib.sha256(text).hexdigest()[:16]).encode()


def _joined(*blocks: str) -> str:
    return "".join(f"{block}\n\n" for block in blocks)


def _description(manifest: Manifest) -> Iterator[str]:
    source, target = map(_language, (manifest.source_lang, manifest.target_lang))
    yield _header(manifest)
    yield f"# {source} to {target}"
    yield "A translation model, prepared with fairseq-pivot."
    yield from ("## Training", _items(_training(manifest)))
    if pairs := manifest.provenance.get("pairs"):
        yield _table(["Corpus", "Lines"], [[_plain(n), f"{size:,}"] for n, size in pairs.items()])
    yield from ("## Scores", *_scores(manifest.scores))
    yield from ("## Parents and licences", *_parents(manifest))
    yield from ("## Limits", _items(_limits(manifest)))


def _header(manifest: Manifest) -> str:
    """What the Hugging Face hub reads. JSON's values are YAML's too."""
    codes = map(standard_code, (manifest.source_lang, manifest.target_lang))
    stated = [model["licence"] for model in origins(manifest) if model["licence"]]
    licences = sorted({licence for entry in stated for licence in entry.split(", ")})
    header = {
        "language": list(dict.fromkeys(filter(is_registered, codes))),
        "license": licences[0] if len(licences) == 1 else licences,
        "pipeline_tag": "translation",
        "tags": ["translation", "fairseq-pivot"],
    }
    lines = (f"{key}: {json.dumps(value)}" for key, value in header.items() if value)
    return "\n".join(["---", *lines, "---"])


def _training(manifest: Manifest) -> Iterator[str]:
    facts = manifest.provenance
    yield f"Architecture: {_plain(facts.get('architecture') or 'not recorded')}."
    if method := facts.get("method"):
        pivots = " and ".join(map(_language, facts.get("pivots", [])))
        yield f"Method: {_plain(method)}" + (f", through {pivots}." if pivots else ".")
    if last := facts.get("training"):
        yield f"Stages, in order: {'; '.join(dict.fromkeys(_stages(last)))}."
    for adaptation in facts.get("adaptations", []):
        yield f"Adapted; new pairs: {adaptation['pairs']:,}. {_plain(adaptation['verdict'])}"
    if versions := facts.get("versions"):
        yield f"Software: {_plain(', '.join(map(' '.join, versions.items())))}."


def _stages(stage: Mapping[str, Any]) -> Iterator[str]:
    """Those before `stage`, and then itself."""
    parents = list(stage["parents"].values())
    for parent in parents[:1] if parents[:1] == parents[1:] else parents:
        yield from _stages(parent)
    pair = _plain(f"{stage['source_lang'] or '?'}-{stage['target_lang'] or '?'}")
    frozen = "".join(f" with a frozen {side}" for side in stage["frozen"])
    yield f"{pair}, {stage['updates']:,} updates{frozen}"


def _scores(scores: Mapping[str, Any]) -> Iterator[str]:
    tests = {_plain(name): entry for name, entry in scores.items() if isinstance(entry, dict)}
    if not tests:
        yield "None were measured for this model."
        return
    rows = [
        [name, *("" if entry.get(key) is None else f"{entry[key]:.1f}" for key in _METRICS)]
        for name, entry in tests.items()
    ]
    yield _table(["Test set", *_METRICS.values()], rows)
    by_signature: dict[str, list[str]] = {}
    for name, entry in tests.items():
        by_signature.setdefault(entry.get("signature") or "", []).append(name)
    for signature, names in by_signature.items():
        if signature:
            yield f"sacreBLEU's signatures for {', '.join(names)}:"
            yield "\n".join(f"    {metric}" for metric in signature.split())


def _parents(manifest: Manifest) -> Iterator[str]:
    if models := origins(manifest):
        yield "It started from these models, or learnt from their translations."
        rows = [[m["name"], m["revision"][:12], m["licence"] or "not stated"] for m in models]
        yield _table(["Model", "Revision", "Licence"], [[*map(_plain, r)] for r in rows], "---")
    else:
        yield "No pretrained model is recorded as its parent or teacher."
    yield "The training text has terms of its own, which this card does not know."


def _limits(manifest: Manifest) -> Iterator[str]:
    for model in origins(manifest):
        if re.search(r"\bnc\b", model["licence"] or ""):
            yield f"**The licence of {_plain(model['name'])} allows no commercial use.**"
    for language in manifest.pretrained["unlearnt"] if manifest.pretrained else ():
        yield f"**It has not been trained on {_language(language)}**, and is meant as a parent."
    yield "It can leave out, add or mistranslate words in fluent text. Have a person check it."
    yield "On text unlike its training text, expect much lower scores."
    yield f"It reads one sentence at a time, of up to {manifest.max_source_pieces} subwords."


def _language(code: str) -> str:
    name = english_name(code)
    return _plain(code if name == code else f"{name} ({code})")


def _plain(text: str) -> str:
    """`text` on one line, with nothing that Markdown would take for markup."""
    words = "".join(c if c.isprintable() else " " for c in text)
    # An underscore inside a word is plain already.
    return "_".join(_MARKUP.sub(r"\\\g<0>", p) for p in re.split(r"(?<=[^\W_])_(?=[^\W_])", words))


def _items(lines: Iterator[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]], alignment: str = "--:") -> str:
    rule = ["---", *[alignment] * (len(heads) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, rule, *rows))
