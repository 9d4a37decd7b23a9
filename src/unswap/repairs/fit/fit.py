"""Train the denoiser on a domain's clean text, and calibrate its threshold on rows that it has not seen."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, islice
from math import ceil
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch

from unswap.core.text import WORD, last_field
from unswap.data.examples import read_examples
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.errors import InputError
from unswap.folders import UNFINISHED, claimed, staged
from unswap.language.english.words import plain
from unswap.language.load import load_vectors
from unswap.language.usage import Usage
from unswap.models.hub import quietly
from unswap.models.similarity import DEFAULT_ENCODER
from unswap.repairs.denoiser import RECORD, Denoiser, open_judge, save
from unswap.repairs.denoiser_network import Judge
from unswap.repairs.fit.corrupt import Tamperer
from unswap.repairs.fit.training import train_judge
from unswap.repairs.noisy_channel.candidate_index import Sources
from unswap.repairs.noisy_channel.decide import weigh
from unswap.repairs.noisy_channel.parse import read
from unswap.repairs.noisy_channel.weights import fitted_channel

FEWEST, SAMPLE, HELD_OUT = 100, 50_000, 500  # texts
WORDS = 100  # in one training example
BATCH = 16
LEAST_USES = 4  # texts that must hold a word for its share to be stored
LOWEST_THRESHOLD = 0.01


def fit_repair(
    data: Any,
    out: str | Path,
    *,
    model: str = DEFAULT_ENCODER,
    epochs: float = 2,
    learning_rate: float = 1e-4,
    clean_edits: float = 0.015,
    n: int = SAMPLE,
    seed: int = 0,
    device: str | None = None,
    progress: Callable[[str, int, int], None] = lambda *_: None,
    **layout: Any,
) -> Denoiser:
    """Fit a repair to a domain's clean text, store it in `out`, and return it. No labels are needed.

    data: the texts, in any form that `unswap.audit` takes. Up to `n` of them are used.
    model: the encoder to start from.
    clean_edits: the share of the words of clean text that the threshold is set to change.
    progress: called with a title, the steps done and their total.
    layout: the fields of `Layout`, such as `text_column`.

        repair = unswap.fit_repair("messages.csv", "repair")
        print(repair(["Plese call me back"])[0].text)
    """
    if not (epochs > 0 and learning_rate > 0 and 0 <= clean_edits < 1):
        raise InputError(
            "--epochs (epochs=) and --learning-rate (learning_rate=) must be above 0, and --clean-edits "
            "(clean_edits=) a share such as 0.015."
        )
    table = data if isinstance(data, Table) else read_table(data, Layout(**layout), labelled=False)
    texts = _texts(table, n, seed)
    rng = Random(seed)
    rng.shuffle(texts)
    cut = min(HELD_OUT, len(texts) // 5)
    held_out, texts = texts[:cut], texts[cut:]
    shares = _word_shares(texts)
    channel = fitted_channel()
    sources = Sources(load_vectors(None, "The repair"), Usage(shares), channel)
    sample = read(held_out[:50], sources)
    if sum(len(reading.origins) for reading in sample) <= 0.3 * sum(len(reading.text) for reading in sample):
        raise InputError(f"The texts of {table.name} are not English, the only language that can be repaired.")
    out = Path(out)
    with claimed(out, UNFINISHED, "empty"), torch.random.fork_rng():
        torch.manual_seed(seed)
        judge = open_judge(str(model), "auto", device)
        batches = _batches(texts, epochs, rng)
        train_judge(
            judge,
            Tamperer(sources),
            batches,
            learning_rate=learning_rate,
            rng=rng,
            seed=seed,
            out=out,
            progress=progress,
        )
        facts = {
            "model": Path(model).name,
            "texts": len(texts),
            "epochs": epochs,
            "seed": seed,
            "clean_edits": clean_edits,
            "threshold": _threshold(judge, sources, held_out, clean_edits),
        }
        with staged(out, last=RECORD) as stage, quietly():
            save(stage, judge, channel, shares, facts)
    return Denoiser(out, device=device)


def _texts(table: Table, n: int, seed: int) -> list[str]:
    texts = list(dict.fromkeys(last_field(example.text) for example in read_examples(table, n=n, seed=seed).drawn))
    if len(texts) < FEWEST:
        raise InputError(f"Fitting needs {FEWEST} different texts, and got {len(texts)}. Use the repair auto.")
    return texts


def _word_shares(texts: Sequence[str]) -> dict[str, float]:
    """Rare words are left out: they are the private ones, and the network must learn that clean text has some."""
    words = [list(map(plain, WORD.findall(text))) for text in texts]
    uses, total = Counter(chain.from_iterable(map(set, words))), sum(map(len, words))
    kept = sorted(word for word, count in uses.items() if count >= LEAST_USES and not any(map(str.isdigit, word)))
    return {word: float(f"{(uses[word] - 1) / total:.3g}") for word in kept}


def _batches(texts: Sequence[str], epochs: float, rng: Random) -> list[list[str]]:
    parts = [" ".join(words[at : at + WORDS]) for words in map(str.split, texts) for at in range(0, len(words), WORDS)]
    batches = []
    for _ in range(ceil(epochs)):
        parts.sort(key=lambda part: len(part) * rng.uniform(0.9, 1.1))  # little padding, and new company each time
        own = [parts[at : at + BATCH] for at in range(0, len(parts), BATCH)]
        batches += rng.sample(own, len(own))
    return list(islice(batches, ceil(epochs * len(batches) / ceil(epochs))))


def _threshold(judge: Judge, sources: Sources, texts: Sequence[str], clean_edits: float) -> float:
    """The lowest at which no more than that share of the words of `texts` would change."""
    chances: list[float] = []
    for start in range(0, len(texts), BATCH):
        readings = read(texts[start : start + BATCH], sources)
        for reading, log_odds in zip(readings, judge(readings)):
            chances += (chance for at, chance in weigh(reading, log_odds)[1].items() if at in log_odds)
    allowed = int(clean_edits * sum(len(WORD.findall(text)) for text in texts))
    first_spared = max(sorted(chances, reverse=True)[allowed:], default=0)
    return float(np.clip(np.nextafter(first_spared, 1), LOWEST_THRESHOLD, 1))
