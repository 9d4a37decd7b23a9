"""Lay a text of any length before an encoder, in passages, with some of its words marked for reading."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal

from unswap.core.text import encodable
from unswap.errors import InputError
from unswap.models.hub import token_limit
from unswap.runtime.packing import Tokens

MAX_PIECES = 16  # a longer "word" is a hash or a URL, and is never asked about
LONGEST_PASSAGE = 512  # tokens

Span = tuple[int, int]
Hide = Literal["word", "pieces", "nothing"]  # one mask in the place of each word, one for each of its pieces, or none


class Pieces:
    """A text's tokens, cut into passages that fit the model."""

    def __init__(self, encoding: Any, room: int) -> None:
        self.ids = encoding.ids
        offsets = encoding.offsets
        self.starts = [start for start, _ in offsets]
        self.ends = [end for _, end in offsets]
        # A passage is read with this many tokens of its neighbours on each side.
        self.margin = 0 if len(self.ids) <= room else max(MAX_PIECES, room // 16)
        self.size = max(room - 2 * self.margin, 1)

    def of(self, span: Span) -> range:
        """The tokens of a word; none if it is not one that the model can be asked about."""
        start, end = span
        found = range(bisect_right(self.ends, start), bisect_left(self.starts, end))
        return found if len(found) <= MAX_PIECES else range(0)

    def passage(self, span: Span) -> int:
        return self.of(span).start // self.size

    def window(self, span: Span) -> range:
        start = self.passage(span) * self.size
        return range(max(start - self.margin, 0), min(start + self.size + self.margin, len(self.ids)))

    def groups(self, spans: Mapping[int, Span], passes: int = 1) -> list[list[int]]:
        """The keys of the words that can be asked about, dealt in turn into `passes` groups for each passage."""
        groups = defaultdict(list)
        end = 0
        for turn, (key, span) in enumerate(spans.items()):
            tokens = self.of(span)
            if tokens and tokens.start >= end:  # two words can share an unknown token
                passage = tokens.start // self.size
                groups[passage, turn % passes].append(key)
                end = tokens.stop
        return list(groups.values())


class Reader:
    """Turns texts into an encoder's inputs."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        if tokenizer.mask_token_id is None or not tokenizer.is_fast:
            raise InputError(f"{model.name_or_path} needs a fast tokenizer with a mask token, as BERT has.")
        self.tokenizer = tokenizer
        self.limit = min(token_limit(model, tokenizer), LONGEST_PASSAGE)
        self._mask = tokenizer.mask_token_id
        framed = tokenizer(tokenizer.mask_token)["input_ids"]
        middle = framed.index(self._mask)
        self._before = framed[:middle]  # the special tokens that open an input
        self._after = framed[middle + 1 :]
        self.tokens = lru_cache(1 << 17)(self._tokens)

    def pieces(self, texts: Sequence[str]) -> list[Pieces]:
        if not texts:  # a tokenizer refuses an empty batch
            return []
        # "[MASK]" in a user's text is text, not a mask.
        encoded = self.tokenizer(
            list(map(encodable, texts)), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        room = self.limit - len(self._before) - len(self._after)
        return [Pieces(encoding, room) for encoding in encoded.encodings]

    def row(self, pieces: Pieces, spans: Sequence[Span], hide: Hide) -> tuple[Tokens, list[list[int]]]:
        """The model's input, and for each word the tokens that stand at the positions read."""
        window = pieces.window(spans[0])
        ids = list(self._before)
        reads: list[int] = []
        word_tokens = []
        copied_up_to = window.start
        for span in spans:
            word = pieces.of(span)
            tokens = pieces.ids[word.start : word.stop]
            if hide == "word":
                tokens = tokens[:1]
            ids += pieces.ids[copied_up_to : word.start]
            reads += range(len(ids), len(ids) + len(tokens))
            ids += tokens if hide == "nothing" else [self._mask] * len(tokens)
            word_tokens.append(tokens)
            copied_up_to = word.stop
        ids += pieces.ids[copied_up_to : window.stop]
        ids += self._after
        return Tokens(tuple(ids), reads=tuple(reads)), word_tokens

    def _tokens(self, word: str) -> list[int]:
        """Of a word in the middle of a text."""
        found = self.tokenizer.backend_tokenizer.encode(" " + word, add_special_tokens=False).ids
        return found or [self.tokenizer.unk_token_id]
