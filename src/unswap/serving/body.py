"""Read and check a request's body at a bounded cost, whatever it holds."""

import json
import re
from itertools import islice
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import Request

from unswap.core.text import fields
from unswap.serving.limits import ServerLimits
from unswap.serving.schemas import PredictRequest, RepairRequest

Schema = TypeVar("Schema", PredictRequest, RepairRequest)

UPLOADS = 16  # bodies of the greatest size that may be in memory at once
SMALL_BODY = 32_768  # bytes; such a body is read however many others are arriving

_JSON_TYPE = re.compile(r"application/([^;]+\+)?json\s*(;|$)", re.IGNORECASE)
_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[{,]', re.DOTALL)  # a string, or what stands before a value
_TOKENS_IN_A_PAIR = 5
_SPARE_TOKENS = 10_000  # for the options, and for fields that are ignored


class BodyReader:
    """Used from one event loop. FastAPI's own reading would keep each body until its request is answered."""

    def __init__(self, limits: ServerLimits) -> None:
        self.limits = limits
        self.bytes_held = 0

    async def read(self, request: Request, schema: type[Schema]) -> Schema:
        # A web page can make a browser send other types to a local server without asking it first.
        if not _JSON_TYPE.match(request.headers.get("content-type", "")):
            raise HTTPException(422, "Send JSON, with the header 'Content-Type: application/json'.")
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                self.bytes_held += len(chunk)
                if len(body) > SMALL_BODY and self.bytes_held > UPLOADS * self.limits.max_body:
                    raise HTTPException(429, "Too many large bodies are arriving. Try again shortly.")
            return self._parse(body, schema)
        finally:
            self.bytes_held -= len(body)
            body.clear()  # an error's traceback would keep it

    def _parse(self, body: bytearray, schema: type[Schema]) -> Schema:
        try:
            document = body.decode("utf-8-sig")
            most_tokens = _TOKENS_IN_A_PAIR * self.limits.max_texts + _SPARE_TOKENS
            excess = next(islice(_TOKEN.finditer(document), most_tokens, None), None)
            if excess:
                # No valid request has so many values. Its start shows whether the fault is its size or its shape.
                self._check(from_json(document[: excess.start()], allow_partial=True), schema)
                raise HTTPException(422, "The JSON body holds too many values. Leave out all but the known fields.")
            value = json.loads(document, parse_int=float)  # int() takes quadratic time
        except (ValueError, RecursionError):
            raise HTTPException(422, "The body is not valid JSON in UTF-8, or is nested too deeply.") from None
        return self._check(value, schema)

    def _check(self, value: Any, schema: type[Schema]) -> Schema:
        try:
            parsed = schema.model_validate(value)
        except ValidationError as error:
            raise HTTPException(422, _describe(error, schema)) from None
        texts = parsed.texts
        if len(texts) > self.limits.max_texts:
            raise HTTPException(413, f"A request may hold at most {self.limits.max_texts} texts. Split it.")
        longest = max(len(part) for text in texts for part in fields(text).values())
        if longest > self.limits.max_characters:
            raise HTTPException(422, f"A text may have {self.limits.max_characters} characters, not {longest}.")
        return parsed


def _describe(error: ValidationError, schema: type[Schema]) -> str:
    """pydantic's own message would quote the input."""
    first = error.errors(include_input=False)[0]
    if not first["loc"]:
        return 'The JSON body must be an object, such as {"inputs": "text"}.'
    name = first["loc"][0]
    message = f"{name}: {first['msg']}."
    if name == "inputs":
        message += f" {schema.model_fields['inputs'].description}"
    return message
