"""Lay a text of any length before an encoder, in passages, with some of its words marked for reading."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from unswap.core.text import encodable
from unswap.errors import InputError
from unswap.models.hub import token_limit
from unswap.runtime.packing import Tokens

MAX_PIECES = 16  # a longer "word" is a hash or a URL, and is never asked about

Span = tuple[int, int]
Hide = Literal["word", "pieces", "nothing"]  # one mask in the place of each word, one for each of its pieces, or none


class Pieces:
    """A text's tokens, cut into passages that fit the model."""

    def __init__(self, encoding: Any, room: int) -> None:
        self.ids, offsets = encoding.ids, np.array(encoding.offsets, int).reshape(-1, 2)
        self.starts, self.ends = offsets.T.copy()
        self.margin = 0 if len(self.ids) <= room else max(MAX_PIECES, room // 16)
        self.size = max(room - 2 * self.margin, 1)

    def of(self, span: Span) -> range:
        """The tokens of a word; none if it is not one that the model can be asked about."""
        found = range(self.ends.searchsorted(span[0], "right"), self.starts.searchsorted(span[1], "left"))
        return found if len(found) <= MAX_PIECES else range(0)

    def passage(self, span: Span) -> int:
        return self.of(span).start // self.size

    def window(self, span: Span) -> range:
        start = self.passage(span) * self.size
        return range(max(start - self.margin, 0), min(start + self.size + self.margin, len(self.ids)))

    def groups(self, spans: Mapping[int, Span], passes: int = 1) -> list[list[int]]:
        """The keys of the words that can be asked about, dealt in turn into `passes` groups for each passage."""
        groups, end = defaultdict(list), 0
        for turn, (key, span) in enumerate(spans.items()):
            if (own := self.of(span)) and own.start >= end:  # two words can share an unknown token
                groups[own.start // self.size, turn % passes].append(key)
                end = own.stop
        return list(groups.values())


class Reader:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        if tokenizer.mask_token_id is None or not tokenizer.is_fast:
            raise InputError(f"{model.name_or_path} needs a fast tokenizer with a mask token, as BERT has.")
        self.tokenizer, self.limit = tokenizer, min(token_limit(model, tokenizer), 512)
        self._mask = tokenizer.mask_token_id
        framed = tokenizer(tokenizer.mask_token)["input_ids"]
        self._before, self._after = framed[: framed.index(self._mask)], framed[framed.index(self._mask) + 1 :]
        self.tokens = lru_cache(1 << 17)(self._tokens)

    def pieces(self, texts: Sequence[str]) -> list[Pieces]:
        if not texts:  # a tokenizer refuses an empty batch
            return []
        # "[MASK]" in a user's text is text, not a mask.
        encoded = self.tokenizer(
            list(map(encodable, texts)), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return [Pieces(e, self.limit - len(self._before) - len(self._after)) for e in encoded.encodings]

    def row(self, pieces: Pieces, spans: Sequence[Span], hide: Hide) -> tuple[Tokens, list[list[int]]]:
        """The model's input, and for each word the tokens that stand at the positions read."""
        window = pieces.window(spans[0])
        ids, reads, truths, at = list(self._before), list[int](), [], window.start
        for span in spans:
            own = pieces.of(span)
            truth = pieces.ids[own.start : own.start + 1 if hide == "word" else own.stop]
            ids += pieces.ids[at : own.start]
            reads += range(len(ids), len(ids) + len(truth))
            ids += truth if hide == "nothing" else [self._mask] * len(truth)
            truths.append(truth)
            at = own.stop
        return Tokens([*ids, *pieces.ids[at : window.stop], *self._after], None, reads), truths

    def _tokens(self, word: str) -> list[int]:
        """Of a word in the middle of a text."""
        found = self.tokenizer.backend_tokenizer.encode(" " + word, add_special_tokens=False).ids
        return found or [self.tokenizer.unk_token_id]
