"""Estimate a Hugging Face classifier's logits on many edits of a text, from drafts."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch

from unswap.core.classifier import DraftQuery, Drafts
from unswap.core.text import Input, encodable, last_field
from unswap.runtime import kept
from unswap.runtime.drafts import Block, Draft, DraftPack, draft_of, in_blocks
from unswap.runtime.hardware import kept_bytes
from unswap.runtime.heads import two_sided
from unswap.runtime.kept import Kept, KeptTexts, RecordingPack
from unswap.runtime.packing import Batching, Pack, Tokens
from unswap.runtime.runner import Runner, evaluating

MOST_PIECES = 16  # of an edit; a longer "word" is a hash or a URL


def drafts_for(runner: Runner) -> Drafts | None:
    """A draft recomputes the first token, so the head must read no other. Offsets tell which tokens an edit hits."""
    config = runner.model.config
    reads_every_token = getattr(config, "classifier_pooling", None) == "mean"
    if not runner.lean_pass or reads_every_token or not runner.tokenizer.is_fast:
        return None
    drafter = Drafter(runner)
    bytes_per_token = 2 * config.num_hidden_layers * config.hidden_size * kept.DTYPE.itemsize
    return Drafts(logits=drafter.logits, estimates=drafter.estimates, room=drafter.kept.capacity // bytes_per_token)


class Drafter:
    """A text that is not kept is read again, so no result depends on what is kept."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.kept = KeptTexts(kept_bytes(runner.device))
        self._pieces = lru_cache(1 << 16)(self._tokenize)

    def logits(self, texts: Sequence[Input]) -> np.ndarray:
        rows = self.runner.tokenize(texts)
        found = {row: text.logits for row, text in self._read(rows)}
        logits = np.array([found[row] for row in rows])
        overflowed = np.flatnonzero(~np.isfinite(logits).all(1)).tolist()
        if overflowed:  # low precision can overflow where the stock model does not
            exact = self.runner.rows([texts[index] for index in overflowed], fast=False)
            logits[overflowed] = two_sided(torch.from_numpy(exact)).numpy()
        return logits

    def estimates(self, queries: Sequence[DraftQuery]) -> list[np.ndarray]:
        rows, spans = self.runner.tokenize_with_spans([query.text for query in queries])
        texts = dict(self._read(rows))

        blocks: list[Block] = []
        places: dict[int, list[int]] = {}  # for each query, where each of its edits is among all the drafts
        count = 0
        for index in sorted(range(len(queries)), key=lambda index: len(rows[index].ids)):
            # Different edits often have the same tokens: any look-alike letter makes a word the unknown token.
            distinct: dict[Draft, int] = {}
            drafts = self._drafts(queries[index], rows[index], spans[index])
            places[index] = [distinct.setdefault(draft, count + len(distinct)) for draft in drafts]
            blocks += in_blocks(texts[rows[index]].states, list(distinct))
            count += len(distinct)
        parts = [self._forward(DraftPack(batch, self.runner.device)) for batch in self._batches(blocks)]
        logits = np.concatenate(parts)
        found = [np.vstack([texts[row].logits, logits[places[index]]]) for index, row in enumerate(rows)]
        return [np.nan_to_num(own, posinf=0, neginf=0) for own in found]

    def _read(self, rows: Sequence[Tokens]) -> Iterator[tuple[Tokens, Kept]]:
        """Each distinct row as it is kept, after a full pass if it was not."""
        missing = []
        for row in dict.fromkeys(rows):
            if text := self.kept.get(row):
                yield row, text
            else:
                missing.append(row)
        for indices, texts in self.runner.in_batches(missing, self._full_pass, Batching.PADDED):
            for index, text in zip(indices, texts):
                self.kept.put(missing[index], text)
                yield missing[index], text

    def _full_pass(self, rows: list[Tokens]) -> list[Kept]:
        pack = RecordingPack(rows, self.runner.device)
        logits = self._forward(pack)
        return list(map(Kept, logits, pack.states()))

    def _drafts(self, query: DraftQuery, row: Tokens, spans: np.ndarray) -> Iterator[Draft]:
        text = last_field(query.text)
        hits: dict[tuple[int, int], range] = {}
        for start, end, new in query.edits:
            # An edit at the edge of a word, such as a missing space, changes that word's tokens too.
            low = start - _leading_letters(text[max(start - 40, 0) : start][::-1])
            high = end + _leading_letters(text[end : end + 40])
            if (low, high) not in hits:
                hits[low, high] = _tokens_at(spans, low, high)
            written = text[low:start] + new + text[end:high]
            space = " " if text[low - 1 : low] == " " else ""
            new_ids = self._pieces(space + written) if written else []
            yield draft_of(row, hits[low, high], new_ids, query.neighbours)

    def _tokenize(self, string: str) -> list[int]:
        encoding = self.runner.tokenizer.backend_tokenizer.encode(encodable(string), add_special_tokens=False)
        return encoding.ids[:MOST_PIECES]

    def _batches(self, blocks: Sequence[Block]) -> Iterator[list[Block]]:
        batch: list[Block] = []
        size = 0
        for block in blocks:
            if batch and size + block.size > self.runner.budget:
                yield batch
                batch = []
                size = 0
            batch.append(block)
            size += block.size
        yield batch

    @torch.no_grad()
    def _forward(self, pack: Pack) -> np.ndarray:
        lean_pass = self.runner.lean_pass
        assert lean_pass
        with evaluating(self.runner.model):
            return two_sided(lean_pass(pack).float()).cpu().numpy()


def _leading_letters(string: str) -> int:
    """How many letters and digits it starts with."""
    return next((count for count, character in enumerate(string) if not character.isalnum()), len(string))


def _tokens_at(spans: np.ndarray, start: int, end: int) -> range:
    """Those that overlap the characters. If none does, the empty range where they would stand."""
    own = np.flatnonzero(spans[:, 1] > start)
    if not len(own):
        return range(len(spans) - 1, len(spans) - 1)
    return range(own[0], own[0] + np.count_nonzero(spans[own, 0] < end))
