"""Requests, answers and errors. /predict's are those of Hugging Face's text-embeddings-inference."""

from typing import Annotated, Any, Literal

from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from unswap.core.text import Input, encodable

# Without fail_fast, pydantic would make an error for every wrong item of a list.
_TextOrPair = Annotated[list[str], Field(min_length=1, max_length=2, fail_fast=True)]
_Batch = Annotated[list[_TextOrPair], Field(min_length=1, fail_fast=True)]
_Texts = Annotated[list[str], Field(min_length=1, fail_fast=True)]

_ERROR_TYPES = {401: "Unauthorized", 422: "Tokenizer", 424: "Backend", 429: "Overloaded", 503: "Unhealthy"}
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class PredictRequest(BaseModel):
    inputs: str | _TextOrPair | _Batch = Field(
        description='Send "text", a pair ["first", "second"], or a batch [["text"], ["first", "second"]].'
    )
    raw_scores: bool = Field(False, description="Logits in place of probabilities.")
    truncate: bool | None = Field(None, description="If false, refuse a text that the model would read only in part.")
    truncation_direction: Literal["Right", "right"] = "Right"

    @property
    def is_batch(self) -> bool:
        return isinstance(self.inputs, list) and isinstance(self.inputs[0], list)

    @property
    def texts(self) -> list[Input]:
        items: Any = self.inputs if self.is_batch else [self.inputs]
        return [_as_input(item) for item in items]


class Prediction(BaseModel):
    score: float
    label: str
    flagged: bool | None = Field(None, description="Only from a multi-label model that is served with --cutoff.")


class RepairRequest(BaseModel):
    inputs: str | _Texts = Field(description='Send "text", or a list ["one text", "another"].')

    @property
    def is_batch(self) -> bool:
        return isinstance(self.inputs, list)

    @property
    def texts(self) -> list[Input]:
        items = [self.inputs] if isinstance(self.inputs, str) else self.inputs
        return [_as_input(item) for item in items]


class RepairEdit(BaseModel):
    start: int = Field(description="In code points of the text that was sent.")
    old: str
    new: str
    confidence: float | None = None


class RepairAnswer(BaseModel):
    repaired_text: str
    edits: list[RepairEdit]
    suspicion: float | None


class Problem(BaseModel):
    error: str
    error_type: str


def problem(status: int, message: str, headers: Any = None) -> JSONResponse:
    body = {"error": message, "error_type": _ERROR_TYPES.get(status, "Validation")}
    return JSONResponse(body, status, _ERROR_HEADERS.get(status, headers))


def _as_input(item: str | list[str]) -> Input:
    if isinstance(item, str):
        return encodable(item)
    if len(item) == 1:
        return encodable(item[0])
    return encodable(item[0]), encodable(item[1])
