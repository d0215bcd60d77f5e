"""Adding languages and letters to a public model's description. `network` adds their rows."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from sentencepiece import SentencePieceProcessor

from fairseq_pivot.errors import PivotError
from fairseq_pivot.pretrained import tokenizer_files
from fairseq_pivot.pretrained.description import Description
from fairseq_pivot.pretrained.families import NLLB, ROLES, Role
from fairseq_pivot.pretrained.tokenizer_files import CONFIG, Files, dumped
from fairseq_pivot.text.languages import script_of

logger = logging.getLogger(__name__)

_LISTED_LETTERS = 20


def parse_related(entries: Iterable[str]) -> dict[str, str]:
    """The related language of each, from a command line's entries such as `br=cy`."""
    related = {}
    for entry in filter(str.strip, entries):
        codes = [code.strip() for code in entry.split("=")]
        if len(codes) != 2 or not all(codes):
            raise PivotError(
                f"Write a related language as NEW=KNOWN, such as br=cy, not {entry!r}."
            )
        related[codes[0]] = codes[1]
    return related


def with_languages(
    model: Description, source: str, target: str, related: Mapping[str, str]
) -> Description:
    """`model`, ready to learn this pair. A language that it lacks gets a tag, if it uses tags."""
    model.prompt(source, target, related)
    related = {**model.notes.related, **related}
    for role, language in zip(ROLES, (source, target), strict=True):
        if model.own_name(role, language):
            continue
        logger.info(
            "%s lacks %s, which starts from %s", model.notes.name, language, related[language]
        )
        model = model.with_notes(related=related)
        if model.is_tagged(role):
            code = language
            if model.family is NLLB and "_" not in code:  # a bare code could be a piece of text
                code += "_" + (script_of(language) or "Zyyy")
            model = _with_tag(model, language, str(model.family.tag).format(code))
    return model


def joined(model: Description, other: Description) -> Description:
    """`model` with the languages and letters that were added to `other`."""
    model = model.with_notes(related=other.notes.related | model.notes.related)
    for language, tag in other.notes.tags.items():
        if tag not in model.ids:
            model = _with_tag(model, language, tag)
    share = max(model.notes.letter_share, other.notes.letter_share)
    letters = {role: Counter(other.notes.letters) for role in ROLES}
    return _with_letters(model, letters).with_notes(letter_share=share)


def with_letters(model: Description, counts: Mapping[Role, Counter[str]]) -> Description:
    """`model` with the letters that it lacks. `counts` are those of each side's pieces in text."""
    lacking = {role: Counter[str]() for role in ROLES}
    for role in ROLES:
        subwords = SentencePieceProcessor(model_proto=model.subword_model(role))
        for piece in counts[role].keys() - model.ids.keys():
            # SentencePiece gives a run of unknown letters as one piece.
            is_run = subwords.piece_to_id(piece) == subwords.unk_id()
            for letter in piece if is_run else [piece]:
                lacking[role][letter] += counts[role][piece]
    letters = lacking["source"] + lacking["target"]
    if not letters:
        return model
    share = min(letters.total() / sum(side.total() for side in counts.values()), 1)
    commonest = sorted(letters, key=lambda letter: (-letters[letter], letter))[:_LISTED_LETTERS]
    logger.info(
        "%s lacks %d characters, which are %.2f%% of the text's pieces. They are added: %s",
        *(model.notes.name, len(letters), 100 * share, " ".join(commonest)),
    )
    return _with_letters(model, lacking).with_notes(letter_share=round(share, 6))


def _with_letters(model: Description, letters: Mapping[Role, Counter[str]]) -> Description:
    both = letters["source"] + letters["target"]
    if not both:
        return model
    files = dict(model.files)
    for role, file in zip(ROLES, model.family.subword_files, strict=True):
        files[file] = tokenizer_files.with_letters(files[file], sorted(letters[role]))
    extended = _with_pieces(model, files, sorted(both.keys() - model.ids.keys()), special=False)
    return extended.with_notes(letters=dict(sorted(both.items())) | model.notes.letters)


def _with_tag(model: Description, language: str, tag: str) -> Description:
    extended = _with_pieces(model, model.files, [tag], special=True)
    return extended.with_notes(tags=model.notes.tags | {language: tag})


def _with_pieces(
    model: Description, files: Files, pieces: Sequence[str], special: bool
) -> Description:
    """Extend the vocabulary in `files`, and have the config follow the ids that move."""
    files = tokenizer_files.with_pieces(files, pieces, special)
    if special and not {tokenizer_files.VOCABULARY, tokenizer_files.TOKENIZER} & files.keys():
        name = model.family.subword_files[0]
        files[name] = tokenizer_files.with_letters(files[name], pieces)
    ids, config = Description(files).ids, dict(model.config)
    used = [ids[piece] for piece in (*model.pieces, *pieces) if piece in ids]
    for key in {"vocab_size", "decoder_vocab_size"} & config.keys():
        config[key] = max(config["vocab_size"], max(used) + 1)  # spare rows are used first
    for key, row in model.config.items():
        if key.endswith("_token_id") and isinstance(row, int):
            config[key] = ids.get(model.pieces[row], row)
    config.pop("bad_words_ids", None)
    return Description(files | {CONFIG: dumped(config)})
