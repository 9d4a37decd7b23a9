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
from torch.nn.utils.rnn import pad_sequence
from transformers import get_cosine_schedule_with_warmup

from unswap.data.examples import read_examples
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.errors import InputError, RunError
from unswap.fitting.tamper import Lesson, Tamperer, loss
from unswap.lexicon.read import load_vectors
from unswap.lexicon.usage import Usage
from unswap.lexicon.words import plain
from unswap.models.hub import quietly
from unswap.models.similarity import DEFAULT_ENCODER
from unswap.repairs.channel import fitted_channel
from unswap.repairs.denoiser import Denoiser, open_judge, save
from unswap.repairs.judge import Judge
from unswap.repairs.origins import Sources
from unswap.repairs.reading import read
from unswap.repairs.verdict import weigh
from unswap.text import WORD, last_field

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
    """Fit on up to `n` clean texts of `data`, and store the repair in `out`. No labels are needed.

    `model` is the encoder to start from. The threshold is set to change `clean_edits` of the words of clean text.
    """
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not empty. Choose another --out.")
    if not (epochs > 0 and learning_rate > 0 and 0 <= clean_edits < 1):
        raise InputError("Epochs and the learning rate must be above 0, and --clean-edits a share such as 0.015.")
    table = data if isinstance(data, Table) else read_table(data, Layout(**layout), labelled=False)
    texts, rng = _texts(table, n, seed), Random(seed)
    rng.shuffle(texts)
    held_out, texts = texts[: (cut := min(HELD_OUT, len(texts) // 5))], texts[cut:]
    shares, channel = _word_shares(texts), fitted_channel()
    sources = Sources(load_vectors(None, "The repair"), Usage(shares), channel)
    sample = read(held_out[:50], sources)
    if sum(len(reading.origins) for reading in sample) <= 0.3 * sum(len(reading.text) for reading in sample):
        raise InputError(f"The texts of {table.name} are not English, the only language that can be repaired.")
    out.mkdir(parents=True, exist_ok=True)  # so that a folder that cannot be written stops it now
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        judge = open_judge(str(model), "auto", device)
        _train(judge, Tamperer(sources), _batches(texts, epochs, rng), learning_rate, rng, progress)
    facts = {"model": Path(model).name, "texts": len(texts), "epochs": epochs, "seed": seed, "clean_edits": clean_edits}
    with quietly():
        save(out, judge, channel, shares, facts | {"threshold": _threshold(judge, sources, held_out, clean_edits)})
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


def _train(
    judge: Judge,
    tamperer: Tamperer,
    batches: list[list[str]],
    learning_rate: float,
    rng: Random,
    progress: Callable[[str, int, int], None],
) -> None:
    # It starts as the channel alone. The embeddings stay, as they also stand for origins that the domain never uses.
    for weight in judge.head.parameters():
        torch.nn.init.zeros_(weight)
    judge.encoder.train().get_input_embeddings().requires_grad_(False)
    weights = [weight for weight in judge.encoder.parameters() if weight.requires_grad]
    groups: list[Any] = [{"params": weights}, {"params": judge.head.parameters(), "lr": 20 * learning_rate}]
    optimizer = torch.optim.AdamW(groups, learning_rate, fused=True)
    schedule = get_cosine_schedule_with_warmup(optimizer, len(batches) // 20, len(batches))
    for step, batch in enumerate(batches, 1):
        if _learn(judge, tamperer.lessons(batch, rng)):
            if not torch.nn.utils.clip_grad_norm_(weights, 1.0).isfinite():
                raise RunError("The gradient is not finite, so fitting stopped. Lower the learning rate.")
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        progress("Fitting", step, len(batches))
    judge.encoder.eval()


def _learn(judge: Judge, lessons: list[Lesson]) -> bool:
    """Leave the gradient on the weights, if the batch has any word to judge."""
    readings = [lesson.reading for lesson in lessons]
    if passages := judge.passages(readings):
        log_odds = judge.log_odds(judge.runner.stock([passage.row for passage in passages]), passages, readings)
        right = [torch.from_numpy(lessons[p.index].answers(at)) for p in passages for at in p.positions]
        loss(log_odds, pad_sequence(right, batch_first=True).to(log_odds.device)).backward()
    return bool(passages)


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
