"""From a public model to a bundle, as the model comes or after fine-tuning."""

import logging
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference import bundle
from fairseq_pivot.pretrained import extending, hub, resources, tokenizer_files
from fairseq_pivot.pretrained.conversion import write_ctranslate2
from fairseq_pivot.pretrained.description import Description
from fairseq_pivot.pretrained.families import ROLES, Role
from fairseq_pivot.pretrained.network import Weights
from fairseq_pivot.text.dictionary import write_dictionary
from fairseq_pivot.text.languages import same_language
from fairseq_pivot.text.normalise import normalise
from fairseq_pivot.text.segmenting import count_pieces
from fairseq_pivot.text.subwords import SentencePiece, load_subwords

logger = logging.getLogger(__name__)

# Public models learnt from single sentences, and leave out parts of a much longer input.
LONGEST_SENTENCE = 200
LENGTH_RATIO = 2.0  # with no text to measure: a model of many languages splits some finely


def export_pretrained(
    name_or_located: str | hub.Located,
    source: str,
    target: str,
    out: Path,
    related: Mapping[str, str] = {},
    texts: Mapping[str, Sequence[Path]] = {},
    provenance: Mapping[str, Any] | None = None,
) -> None:
    """Write the bundle `out` that translates `source` into `target`, whole or not at all.

    `related` names, for a language that the model lacks, the one that it starts from. `texts` is
    raw UTF-8 text by language, whose letters are added where the model lacks them. With either,
    the bundle is a parent for fine-tuning. A bundle of our own architectures is copied.
    """
    if source == target:
        raise PivotError(f"The source and the target are both {source}. Name two languages.")
    with bundle.drafted(out) as draft:
        located = name_or_located
        located = hub.locate(located) if isinstance(located, str) else located
        hub.check_languages(located, source, target, related)
        earlier = located.manifest
        provenance = {**(earlier.provenance if earlier else {}), **(provenance or {})}
        if earlier and not located.is_public:
            _copy(located.folder, replace(earlier, provenance=provenance), source, target, draft)
            _add_letters(draft, [Path(file) for files in texts.values() for file in files])
            return
        size = resources.COPIES_TO_EXPORT * located.weight_bytes
        resources.check_memory(located.name, size, "convert")
        resources.check_disk(located.name, size, out)
        model = extending.with_languages(located.description, source, target, related)
        model = extending.with_letters(model, _piece_counts(model, source, target, texts))
        weights = Weights.read(located.description, located.model_folder).extended(model)
        same_pair = earlier and (earlier.source_lang, earlier.target_lang) == (source, target)
        ratio = earlier.length_ratio if earlier and same_pair else LENGTH_RATIO
        write_pretrained(weights, source, target, draft, provenance, ratio)


def write_pretrained(
    weights: Weights,
    source: str,
    target: str,
    draft: Path,
    provenance: Mapping[str, Any],
    length_ratio: float,
) -> None:
    """Fill the folder `draft` with a bundle of a public model."""
    description = weights.description
    prompt, model = description.prompt(source, target), weights.build()
    weights.write(model, draft / bundle.TRANSFORMERS, prompt)
    write_ctranslate2(model, description, draft / bundle.ENGINE)
    folders = bundle.SOURCE_SUBWORDS, bundle.TARGET_SUBWORDS
    for role, language, folder in zip(ROLES, (source, target), folders, strict=True):
        _subwords(description, role, draft / folder)
        bundle.write_dictionary(draft, language, description.text_pieces)
    packages = "fairseq-pivot", "torch", "ctranslate2", "transformers"
    bundle.Manifest(
        source_lang=source,
        target_lang=target,
        max_source_pieces=min(LONGEST_SENTENCE, description.max_positions - len(prompt.source) - 1),
        max_target_pieces=description.max_positions - len(prompt.target) - 1,
        length_ratio=length_ratio,
        engine=bundle.ENGINE,
        provenance={
            **provenance,
            "architecture": description.family.name,
            "versions": {package: version(package) for package in packages},
        },
        pretrained=summarise(description, source, target),
    ).write(draft)


def summarise(model: Description, source: str, target: str) -> bundle.Pretrained:
    """What a manifest says of `model`, for this language pair."""
    notes, prompt = model.notes, model.prompt(source, target)
    return bundle.Pretrained(
        name=notes.name,
        revision=notes.revision,
        licence=notes.licence,
        related=notes.related,
        unlearnt=model.unlearnt(source, target),
        added_letters=notes.letters,
        source_prefix=list(prompt.source),
        target_prefix=list(prompt.target),
        text_pieces=len(model.text_pieces),
    )


def _subwords(model: Description, role: Role, folder: Path) -> SentencePiece:
    """Write one side's subword model into `folder`, and open it."""
    folder.mkdir(exist_ok=True)
    (folder / SentencePiece.file_name).write_bytes(model.subword_model(role))
    return SentencePiece(folder / SentencePiece.file_name)


def _piece_counts(
    model: Description, source: str, target: str, texts: Mapping[str, Sequence[Path]]
) -> dict[Role, Counter[str]]:
    """The pieces of each side's text. That of a third language, a pivot, counts for both."""
    counts = {}
    with tempfile.TemporaryDirectory() as scratch:
        for role, own, other in zip(ROLES, (source, target), (target, source), strict=True):
            files = [
                Path(file)
                for language, of_language in texts.items()
                if language == own or not same_language(language, other)
                for file in of_language
            ]
            counts[role] = count_pieces(_subwords(model, role, Path(scratch)), files)
    return counts


def _copy(folder: Path, manifest: bundle.Manifest, source: str, target: str, draft: Path) -> None:
    """Copy a bundle, under these codes for its languages.

    The dictionaries get falling counts, so that a child's keep the commonest pieces first.
    """
    shutil.copytree(folder, draft, ignore=shutil.ignore_patterns("dict.*.txt"), dirs_exist_ok=True)
    for old, new in ((manifest.source_lang, source), (manifest.target_lang, target)):
        pieces = bundle.read_dictionary(folder, old)
        counts = {piece: len(pieces) - rank for rank, piece in enumerate(pieces)}
        write_dictionary(counts, bundle.dictionary_path(draft, new))
    replace(manifest, source_lang=source, target_lang=target, scores={}).write(draft)


def _add_letters(draft: Path, texts: Sequence[Path]) -> None:
    """Give the subword models of one of our bundles the letters of `texts` that they lack.

    SentencePiece would make one piece of a whole run of them. BPE codes pass on any letter.
    """
    letters: set[str] = set()
    for text in texts:
        with text.open(encoding="utf-8", newline="\n") as lines:
            for line in lines:
                letters.update(SentencePiece.escape(normalise(line)))
    for side in (bundle.SOURCE_SUBWORDS, bundle.TARGET_SUBWORDS) if letters else ():
        if isinstance(model := load_subwords(draft / side), SentencePiece):
            extended = tokenizer_files.with_letters(model.content, sorted(letters - {" "}))
            model.path.write_bytes(extended)
