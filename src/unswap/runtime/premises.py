"""Run an entailment model on pairs of a premise and a hypothesis, of which only the premise is ever cut."""

from collections.abc import Sequence
from typing import Any

from unswap.core.text import Input, encodable
from unswap.runtime.heads import ClassLogits
from unswap.runtime.runner import Runner


class PremiseRunner(Runner):
    """A lone text, such as a probe, is paired with `hypothesis`."""

    def __init__(self, model: Any, tokenizer: Any, precision: str, limit: int, hypothesis: str) -> None:
        super().__init__(model, tokenizer, ClassLogits(), precision, limit)
        self.hypothesis = hypothesis

    def premise_span(self, premise: str, hypothesis: str) -> tuple[int, int]:
        """The characters of `premise` that are read. It needs a fast tokenizer."""
        (encoding,) = self._encode([(premise, hypothesis)], self.limit).encodings
        spans = [span for span, field in zip(encoding.offsets, encoding.sequence_ids) if field == 0]
        return (spans[0][0], spans[-1][1]) if spans else (0, 0)

    def _encode(self, texts: Sequence[Input], limit: int) -> Any:
        pairs = [(text, self.hypothesis) if isinstance(text, str) else text for text in texts]
        pairs = [(encodable(premise), hypothesis) for premise, hypothesis in pairs]
        return self.tokenizer(pairs, truncation="only_first", max_length=limit, return_attention_mask=False)
