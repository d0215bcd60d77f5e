"""Corpora from OPUS (Tiedemann, 2012), downloaded once into a cache."""

import logging
import os
import re
import tempfile
import time
import zipfile
from http.client import HTTPException
from itertools import product
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from fairseq_pivot.corpus.languages import Pair
from fairseq_pivot.corpus.lines import open_zip, read_blocks
from fairseq_pivot.errors import PivotError
from fairseq_pivot.files import sync
from fairseq_pivot.text.languages import equivalent_codes, parse_tag, usual_variety

logger = logging.getLogger(__name__)

RETRY_PAUSES = (1, 4)  # seconds before each further attempt
_TIMEOUT = 30


def fetch(entry: str, languages: Pair, base_url: str) -> Path:
    """The cached Moses archive for an entry such as `opus:Europarl/v8`."""
    named = re.fullmatch(r"opus:(\w[\w.+-]*)/(\w[\w.+-]*)", entry, re.ASCII)
    if not named:
        raise PivotError(f"'{entry}' should name a corpus and a version, as in opus:Europarl/v8.")
    corpus, version = named.groups()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "fairseq-pivot")
    files = [cache / "opus" / corpus / version / name for name in _archive_names(languages)]
    folder = f"{base_url.rstrip('/')}/OPUS-{corpus}/{version}/moses"
    cached = next((file for file in files if file.is_file()), None)
    for place, file in enumerate(files):
        if cached and _absence_mark(file).exists() and file != cached:
            continue
        try:
            found = file == cached or _download(f"{folder}/{file.name}", file)
        except PivotError:
            if not cached:
                raise
            logger.warning(f"{entry}: OPUS gave no answer for {file.name}; using {cached.name}.")
            return cached
        if found:
            for absent in files[:place]:
                _absence_mark(absent).touch()
            return file
    advice = (
        "OPUS's store has no folder 'latest': name a version, as in opus:Europarl/v8."
        if version == "latest"
        else f"Check the name and version in '{entry}', and the corpus's codes for "
        f"{' and '.join(languages)}."
    )
    raise PivotError(f"OPUS has no {folder}/{files[0].name} (404). {advice}")


def _absence_mark(file: Path) -> Path:
    """Records that OPUS lacks this archive, so that a cached equivalent needs no network."""
    return file.with_name(f"{file.name}.absent")


def _archive_names(languages: Pair) -> list[str]:
    """The names that the pair's archive may have, best first.

    OPUS sorts the two codes, but mtdata's index lists a few pairs the other way round.
    """
    pairs = [sorted(pair) for pair in product(*map(_spellings, languages))]
    names = (f"{a}-{b}.txt.zip" for pair in pairs for a, b in (pair, pair[::-1]))
    return list(dict.fromkeys(names))


def _spellings(code: str) -> list[str]:
    """The codes under which OPUS's corpora file this variety of a language, and no other."""
    tag, variety = parse_tag(code), usual_variety(code)
    language, *rest = re.split("[_@-]", code.lower())
    given = [part.upper() if len(part) == 2 else part.title() for part in rest]
    endings = [[tag.script, tag.region, *tag.variants]]
    if tag.language in ("zh", "cmn") and any(tag[1:]):  # filed by script or by region
        endings += [[variety.region], [variety.script]]
    if not (tag.language == "sr" and tag.script):  # a bare `sr` is in either script
        endings += [[tag.region], []]
    spellings = ["_".join([language, *given])] + [
        "_".join(filter(None, [equivalent, *ending]))
        for ending in endings
        for equivalent in equivalent_codes(code)
    ]
    same = [spelling for spelling in spellings if usual_variety(spelling) == variety]
    return list(dict.fromkeys(cased for name in same for cased in (name, name.lower())))


def _download(url: str, file: Path) -> bool:
    """Put the archive at `url` in place once it is whole. False if the server has none."""
    file.parent.mkdir(parents=True, exist_ok=True)
    logger.info(f"Downloading {url}")
    for pause in (*RETRY_PAUSES, None):
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".partial-") as scratch:
            partial = Path(scratch, file.name)
            try:
                _transfer(url, partial)
            except (OSError, HTTPException, PivotError) as error:
                if isinstance(error, HTTPError) and error.code == 404:
                    return False
                problem = str(error).replace(str(partial), "the download").rstrip(".")
            else:
                sync(partial)
                partial.replace(file)
                return True
        if pause is not None:
            logger.info(f"Trying again: {problem}")
            time.sleep(pause)
    raise PivotError(f"cannot download {url}: {problem}.\nFetch it yourself and save it as {file}")


def _transfer(url: str, file: Path) -> None:
    columns = (*Progress.get_default_columns(), DownloadColumn())
    console = Console(stderr=True)
    with (
        urlopen(url, timeout=_TIMEOUT) as response,
        file.open("wb") as out,
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task(file.name, total=response.length)
        while block := response.read(1 << 16):
            progress.advance(task, out.write(block))
    with open_zip(file) as archive:
        for name in archive.namelist():
            for _ in read_blocks(zipfile.Path(archive, name)):  # reading verifies the checksum
                pass
