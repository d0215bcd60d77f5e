"""A request's parameters, from JSON, a form or the query string."""

import json
import secrets
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, Json, ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from fairseq_pivot.errors import PivotError
from fairseq_pivot.server.guards import too_long_text
from fairseq_pivot.server.settings import MAX_ITEMS, Settings

Code = Annotated[str, Field(max_length=50)]
Unicode = Annotated[str, Field(min_length=0)]  # with a constraint, half a surrogate pair is refused
_MAX_FIELDS = MAX_ITEMS + 20


class Texts(BaseModel):
    """Of `/detect`."""

    q: Unicode | list[Unicode]

    @property
    def items(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class Languages(BaseModel):
    source: Code
    target: Code


class TextsToTranslate(Texts, Languages):
    """Of `/translate` and `/review`."""

    format: Literal["text", "html"] = "text"
    alternatives: int = 0


class FileToTranslate(Languages):
    """Of `/translate_file`. `review` and `corrections` are our own."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    file: UploadFile
    review: bool = False
    corrections: Json[dict[str, str]] = {}


async def read[Parameters: BaseModel](
    request: Request, kind: type[Parameters], settings: Settings
) -> Parameters:
    """The parameters of a request that has the right key and keeps to the limits."""
    fields = await _fields(request, settings)
    given_key = str(fields.get("api_key") or "").encode(errors="replace")
    if settings.api_key and not secrets.compare_digest(given_key, settings.api_key.encode()):
        raise HTTPException(403, "Invalid API key." if given_key else "An API key is needed.")
    if isinstance(fields.get("q"), list) and len(fields["q"]) > MAX_ITEMS:
        raise PivotError(f"A request may hold {MAX_ITEMS:,} texts. Send the list in parts.")
    try:
        parameters = kind(**{k: v for k, v in fields.items() if v not in (None, "", [])})
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][0]
        if problem["type"] == "missing":
            raise PivotError(f"Invalid request: the parameter {name} is missing.") from error
        raise PivotError(f"Invalid request: {name}: {problem['msg']}.") from error
    if isinstance(parameters, Texts) and sum(map(len, parameters.items)) > settings.max_characters:
        raise too_long_text(settings)
    return parameters


async def _fields(request: Request, settings: Settings) -> dict[str, Any]:
    kind = request.headers.get("content-type", "").lower()
    try:
        pairs: list[tuple[str, Any]] = _form(request.scope["query_string"])
        if kind.startswith("multipart/form-data"):
            form = await request.form(
                max_files=1, max_fields=_MAX_FIELDS, max_part_size=settings.max_fields_bytes
            )
            pairs += form.multi_items()
        elif (body := await request.body()).startswith(b"{") or (body and "json" in kind):
            document = json.loads(body, strict=False)
            if not isinstance(document, dict):
                raise PivotError("Invalid request: the JSON must be an object.")
            return dict(pairs) | document
        else:
            pairs += _form(body)
    except UnicodeError as error:
        raise PivotError("Invalid request: the text is not UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise PivotError(f"Invalid request: neither JSON nor a form ({error}).") from error
    texts = [value for name, value in pairs if name == "q"]
    return dict(pairs) | ({"q": texts} if len(texts) > 1 else {})


def _form(content: bytes) -> list[tuple[str, str]]:
    """Starlette's own parser would garble letters that are not percent-encoded, as curl's are."""
    return parse_qsl(content.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
