"""From a bundle to a package for Argos Translate and LibreTranslate."""

import json
import zipfile
from pathlib import Path

from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import read_json, shown_path
from fairseq_pivot.inference import bundle, model_card
from fairseq_pivot.inference.convert.sentence_splitter import sentence_splitter
from fairseq_pivot.inference.convert.subwords import standalone_model
from fairseq_pivot.text.languages import english_name, parse_tag, script_of
from fairseq_pivot.text.tags import language_tag

_TOOL = "Argos Translate"
_USE = """\
## Use

```python
from argostranslate import package, translate

package.install_from_path("FILE.argosmodel")
print(translate.translate("...", "{}", "{}"))
```"""
_LOSSES = """\
- Argos writes a space for each underscore, and its search prefers shorter translations.
- Sentences are split by their punctuation alone, with no list of abbreviations."""


def write_package(folder: Path, out: Path) -> None:
    """Write the bundle `folder` as the file `out`, whole or not at all."""
    manifest = bundle.Manifest.read(folder)
    if out.exists():
        raise PivotError(
            f"{shown_path(out)} already exists. Name a new file, such as my.argosmodel."
        )
    if manifest.engine != bundle.ENGINE:
        raise PivotError(f"{shown_path(folder)} holds an LSTM, and {_TOOL} runs only transformers.")
    source, target = _code(manifest.source_lang), _code(manifest.target_lang)
    metadata = {
        "package_version": "1.0",
        "argos_version": "1.11.0",
        "code": f"translate-{source}_{target}",
        "from_code": source,
        "from_name": english_name(manifest.source_lang),
        "to_code": target,
        "to_name": english_name(manifest.target_lang),
    }
    settings = read_json(folder / bundle.ENGINE / "config.json")
    reads, writes = (bundle.converted_symbols(folder, side) for side in ("source", "target"))
    bundle.check_dictionaries(folder, manifest, reads, writes)
    # Argos bans no piece, but puts a piece of the source in the place of an unknown one.
    renamed = dict.fromkeys(bundle.unwritten_pieces(folder, manifest), settings["unk_token"])
    if public := manifest.pretrained:
        if len(public["source_prefix"]) > 1:
            raise PivotError(
                f"{public['name']} needs an instruction before each sentence, which {_TOOL} "
                "cannot give. Use `fairseq-pivot serve`, or convert it to huggingface."
            )
        for tag in public["source_prefix"]:
            settings |= {"add_source_bos": True, "bos_token": tag}
            renamed[tag] = tag
        for tag in public["target_prefix"]:  # Argos would not find a tag with underscores again
            renamed[tag] = metadata["target_prefix"] = language_tag(target.replace("_", "-"))
    files: dict[str, str | bytes] = {
        "metadata.json": json.dumps(metadata, indent=2),
        model_card.CARD: model_card.converted_card(
            folder, manifest, _USE.format(source, target), _LOSSES
        ),
        "sentencepiece.model": standalone_model(folder, manifest, bundle.SOURCE_SUBWORDS, _TOOL),
        "minisbd/punctuation.onnx": sentence_splitter(),
        "model/config.json": json.dumps(settings, indent=2),
        "model/source_vocabulary.json": json.dumps(reads),
        "model/target_vocabulary.json": json.dumps([renamed.get(p, p) for p in writes]),
    }
    # Installing only unzips, so a later package of ours for this pair replaces the earlier one.
    root = f"{metadata['code']}-fairseq_pivot"
    with bundle.drafted(out) as draft:
        draft.rmdir()
        with zipfile.ZipFile(draft, "w", strict_timestamps=False) as package:
            package.write(folder / bundle.ENGINE / "model.bin", f"{root}/model/model.bin")
            for name, content in files.items():
                package.writestr(f"{root}/{name}", content, zipfile.ZIP_DEFLATED)


def _code(language: str) -> str:
    """Argos's code for a language. It has two of its own."""
    tag = parse_tag(language)
    if tag.language == "zh":
        return "zt" if script_of(language) == "Hant" else "zh"
    if (tag.language, tag.region) == ("pt", "BR"):
        return "pb"
    is_usual = tag.script == script_of(tag.language)
    parts = tag.language, "" if is_usual else tag.script, tag.region, *tag.variants
    return "-".join(filter(None, parts))
