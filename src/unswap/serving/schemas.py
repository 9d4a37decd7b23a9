"""Requests, answers and errors. /predict's are those of Hugging Face's text-embeddings-inference."""

from typing import Annotated, Any, Literal

from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from unswap.text import Input

_Fields = Annotated[list[str], Field(min_length=1, max_length=2)]
_ERROR_TYPES = {401: "Unauthorized", 422: "Tokenizer", 424: "Backend", 429: "Overloaded"}

INPUT_SHAPES = 'Send "text", a pair ["first", "second"], or a batch [["text"], ["first", "second"]].'


class PredictRequest(BaseModel):
    inputs: str | _Fields | Annotated[list[_Fields], Field(min_length=1)] = Field(description=INPUT_SHAPES)
    raw_scores: bool = Field(False, description="Logits in place of probabilities.")
    truncate: bool | None = Field(None, description="If false, refuse a text that the model would read only in part.")
    truncation_direction: Literal["Right", "right"] = "Right"

    @property
    def is_batch(self) -> bool:
        return isinstance(self.inputs, list) and isinstance(self.inputs[0], list)

    @property
    def texts(self) -> list[Input]:
        items: Any = self.inputs if self.is_batch else [self.inputs]
        return [item if isinstance(item, str) else tuple(item) if item[1:] else item[0] for item in items]


class Prediction(BaseModel):
    score: float
    label: str


class RepairRequest(BaseModel):
    inputs: str | Annotated[list[str], Field(min_length=1)]

    @property
    def texts(self) -> list[str]:
        return [self.inputs] if isinstance(self.inputs, str) else self.inputs


class Change(BaseModel):
    start: int = Field(description="In code points of the text that was sent.")
    old: str
    new: str
    confidence: float | None = None


class RepairAnswer(BaseModel):
    repaired_text: str
    edits: list[Change]
    suspicion: float | None


class Problem(BaseModel):
    error: str
    error_type: str


def problem(status: int, message: str, headers: Any = None) -> JSONResponse:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status, headers)
    return JSONResponse({"error": message, "error_type": _ERROR_TYPES.get(status, "Validation")}, status, headers)
