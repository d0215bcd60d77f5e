"""LibreTranslate's routes, and `/review` for the page."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import quote

from anyio import from_thread
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from fairseq_pivot.documents.formats import SUFFIXES
from fairseq_pivot.errors import PivotError
from fairseq_pivot.inference.translator import Translation
from fairseq_pivot.server import detection, parameters, texts, uploads
from fairseq_pivot.server.batching import Batcher, Work
from fairseq_pivot.server.directions import Direction, Directions, language_name
from fairseq_pivot.server.downloads import KEPT_MINUTES, Downloads
from fairseq_pivot.server.guards import Places, too_large_file
from fairseq_pivot.server.parameters import FileToTranslate, Texts, TextsToTranslate
from fairseq_pivot.server.settings import MAX_FILES, Settings
from fairseq_pivot.text.languages import is_right_to_left
from fairseq_pivot.text.tags import TAG

# A line of less confidence is marked as doubtful, as is any with a reason.
DOUBTFUL_BELOW = 0.6
# Weblate saves a service only if it answers this, whatever languages it has.
_WEBLATE_PROBE = (["test"], "en", "de")


class Api:
    """Each public method answers the route of its name."""

    def __init__(self, directions: Directions, settings: Settings, workers: int) -> None:
        self._directions, self._settings = directions, settings
        self._batcher = Batcher(workers)
        self._downloads = Downloads()
        self._requests = Places(settings.max_queue, "requests")
        self._files = Places(MAX_FILES, "files")

    def add_routes(self, router: APIRouter) -> None:
        # A plain route saves FastAPI's work on parameters. OmegaT's plugin has used both methods.
        router.add_route("/translate", self.translate, ["POST", "GET"])
        for path, methods, answer in (
            ("/translate_file", ["POST"], self.translate_file),
            ("/download_file/{token}/{name}", ["GET"], self.download_file),
            ("/review", ["POST"], self.review),
            ("/detect", ["POST"], self.detect),
            ("/suggest", ["POST"], self.suggest),
            ("/languages", ["GET", "POST"], self.languages),
            ("/frontend/settings", ["GET"], self.frontend_settings),
            ("/health", ["GET", "HEAD"], self.health),
        ):
            router.add_api_route(path, answer, methods=methods, response_model=None)

    async def translate(self, request: Request) -> Response:
        asked = await parameters.read(request, TextsToTranslate, self._settings)
        with self._requests.taken():
            direction, detected = await self._direction(asked)
            warnings: list[str] = []
            if not direction:
                versions = [[text] for text in asked.items]
            elif asked.format == "html":
                pages = await run_in_threadpool(self._html, request, direction, asked.items)
                versions = [[text] for text, _ in pages]
                warnings = [warning for _, own in pages for warning in own]
            else:
                versions = await self._plain(request, direction, asked)
        answer: dict[str, Any] = {"translatedText": [best for best, *_ in versions]}
        if detected:
            answer["detectedLanguage"] = [detected._asdict()] * len(versions)
        if asked.alternatives > 0:
            answer["alternatives"] = [others[: asked.alternatives] for _, *others in versions]
        if isinstance(asked.q, str):
            answer = {key: only for key, [only] in answer.items()}
        return JSONResponse(answer | ({"warnings": warnings} if warnings else {}))

    async def review(self, request: Request) -> Response:
        asked = await parameters.read(request, TextsToTranslate, self._settings)
        direction = self._served(asked.source, asked.target)
        lines = texts.lines_of(asked.items)
        with self._requests.taken():
            found = await self._run(request, direction, direction.translator.review, lines)
        return JSONResponse({"lines": list(map(_reviewed, lines, found, strict=True))})

    async def translate_file(self, request: Request) -> Response:
        try:
            asked = await parameters.read(request, FileToTranslate, self._settings)
            if (asked.file.size or 0) > self._settings.max_file_bytes:
                raise too_large_file(self._settings)
            with self._requests.taken(), self._files.taken():
                file, lines = await run_in_threadpool(self._file, request, asked)
        finally:
            await request.close()
        token, name = self._downloads.add(file), quote(file.name, safe="")
        address = f"{request.base_url}download_file/{token}/{name}"
        answer = {"translatedFileUrl": address, "warnings": file.warnings}
        return JSONResponse(answer | ({"lines": lines} if asked.review else {}))

    async def download_file(self, token: str) -> Response:
        if not (file := self._downloads.get(token)):
            raise HTTPException(
                404, f"A file is kept for up to {KEPT_MINUTES} minutes. Translate it again."
            )
        # As an attachment of no type, a translated page cannot run its scripts as ours.
        disposition = f"attachment; filename*=utf-8''{quote(file.name, safe='')}"
        headers = {"Content-Disposition": disposition}
        return Response(file.content, headers=headers, media_type="application/octet-stream")

    async def detect(self, request: Request) -> Response:
        asked = await parameters.read(request, Texts, self._settings)
        with self._requests.taken():
            text, languages = "\n".join(asked.items), self._directions.languages
            found = await run_in_threadpool(detection.detect, text, languages)
        return JSONResponse([own._asdict() for own in found])

    async def suggest(self) -> None:
        raise HTTPException(403, "Suggestions are disabled. Correct lines on the server's page.")

    async def languages(self) -> list[dict[str, Any]]:
        return [
            {
                **_named(code),
                "targets": [*(d.target for d in self._directions.all if d.source == code), code],
                "rightToLeft": is_right_to_left(code),
            }
            for code in self._directions.languages
        ]

    async def frontend_settings(self) -> dict[str, Any]:
        settings, first = self._settings, self._directions.all[0]
        return {
            "charLimit": settings.max_characters,
            "fileLimit": settings.max_file_bytes,
            "frontendTimeout": 500,  # milliseconds that a client lets pass after a keystroke
            "apiKeys": bool(settings.api_key),
            "keyRequired": bool(settings.api_key),
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": [".txt", *SUFFIXES],
            "language": {"source": _named(first.source), "target": _named(first.target)},
        }

    async def health(self) -> dict[str, str]:
        return {"status": "ok"}

    async def _direction(
        self, asked: TextsToTranslate
    ) -> tuple[Direction | None, detection.Detection | None]:
        """The direction, or None where the text is to be copied; and what `auto` stood for."""
        served, source, detected = self._directions, asked.source, None
        if source.lower() == "auto" and (sources := served.sources_for(asked.target)):
            text = "\n".join(asked.items)[: 10 * detection.SAMPLE_CHARACTERS]
            target = served.language(asked.target) or asked.target
            choose = partial(detection.choose_source, TAG.sub(" ", text), sources, target)
            detected = await run_in_threadpool(choose)
            source = detected.language
        direction = served.find(source, asked.target)
        if not direction and (asked.q, source, asked.target) != _WEBLATE_PROBE:
            language = served.language(source)
            if not language or language != served.language(asked.target):
                raise served.not_served(source, asked.target)
        return direction, detected

    def _served(self, source: str, target: str) -> Direction:
        """The direction for two codes. Here `auto` does only if there is no choice."""
        if source.lower() == "auto" and (sources := self._directions.sources_for(target)):
            if len(sources) > 1:
                raise PivotError(f"Name the source: {', '.join(sources)}.")
            source = sources[0]
        if not (direction := self._directions.find(source, target)):
            raise self._directions.not_served(source, target)
        return direction

    async def _run[Result](
        self, request: Request, direction: Direction, work: Work[Result], lines: Sequence[str]
    ) -> list[Result]:
        return await self._batcher.run(work, lines, direction.length, request.is_disconnected)

    def _wait[Result](
        self, request: Request, direction: Direction, work: Work[Result], lines: Sequence[str]
    ) -> list[Result]:
        """`_run`, for another thread than the event loop's."""
        return from_thread.run(self._run, request, direction, work, lines)

    async def _plain(
        self, request: Request, direction: Direction, asked: TextsToTranslate
    ) -> list[list[str]]:
        """The translations of each text, best first."""
        lines = texts.lines_of(asked.items)
        if asked.alternatives > 0:
            rivals = iter(await self._run(request, direction, direction.rivals, lines))
            return [texts.versions(text, rivals) for text in asked.items]
        found = iter(await self._run(request, direction, direction.translator.translate, lines))
        return [[texts.with_lines(text, found)] for text in asked.items]

    def _html(
        self, request: Request, direction: Direction, pages: list[str]
    ) -> list[tuple[str, list[str]]]:
        """Runs in a thread of its own."""
        translate = partial(self._wait, request, direction, direction.translator.translate)
        return [uploads.translate_html(page, translate, direction) for page in pages]

    def _file(
        self, request: Request, asked: FileToTranslate
    ) -> tuple[uploads.Translated, list[dict[str, Any]]]:
        """The translated file, and any review of its lines. Runs in a thread of its own."""
        direction = self._served(asked.source, asked.target)
        reviewed: list[dict[str, Any]] = []

        def translate(lines: list[str]) -> list[str]:
            if asked.review:
                found = self._wait(request, direction, direction.translator.review, lines)
                reviewed.extend(map(_reviewed, lines, found, strict=True))
                translations = [own.text for own in found]
            else:
                translations = self._wait(request, direction, direction.translator.translate, lines)
            return list(map(asked.corrections.get, lines, translations, strict=True))

        name, content = asked.file.filename or "", asked.file.file.read()
        encoding = self._settings.encoding
        return uploads.translate_file(name, content, translate, direction, encoding), reviewed


def _named(code: str) -> dict[str, str]:
    return {"code": code, "name": language_name(code)}


def _reviewed(line: str, found: Translation) -> dict[str, Any]:
    is_doubtful = bool(found.reasons) or found.confidence < DOUBTFUL_BELOW
    return {"source": line, **found._asdict(), "doubtful": is_doubtful}
