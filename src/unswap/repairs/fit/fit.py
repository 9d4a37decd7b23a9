"""Train the denoiser on a domain's clean text, and calibrate its threshold on rows that it has not seen."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import ceil
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np
import torch

from unswap.core.text import last_field, plain
from unswap.data.examples import read_examples
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.errors import InputError
from unswap.folders import UNFINISHED, claimed, staged
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.models.hub import quietly
from unswap.models.masked_lm import masked_lm as open_masked_lm
from unswap.repairs.decoding.decoded import Decoded
from unswap.repairs.decoding.steps import first_stage
from unswap.repairs.decoding.word_list import WordList
from unswap.repairs.denoiser import RECORD, Denoiser, domain_index, save_denoiser
from unswap.repairs.denoiser_network import DenoiserNetwork
from unswap.repairs.fit.corrupt import Corrupter
from unswap.repairs.fit.training import train_network
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.decide import edit_chances
from unswap.repairs.noisy_channel.parse import parse
from unswap.repairs.noisy_channel.vocabulary import check_language
from unswap.repairs.noisy_channel.weights import built_in_weights

FEWEST_TEXTS = 100
MOST_TEXTS = 50_000
MOST_HELD_OUT = 500  # texts, and at most a fifth of all
EXAMPLE_WORDS = 100
BATCH = 16  # examples
LEAST_USES = 4  # texts that must hold a word for its share to be stored
LOWEST_THRESHOLD = 0.01
LANGUAGE_SAMPLE = 50  # texts
LEAST_JUDGED = 0.3  # the share of words with an origin, up to which the texts are in another language

Item = TypeVar("Item")


def fit_repair(
    data: Any,
    out: str | Path,
    *,
    model: str | None = None,
    masked_lm: str | None = None,
    language: str | Language = DEFAULT_LANGUAGE,
    epochs: float = 2,
    learning_rate: float = 1e-4,
    clean_edits: float = 0.015,
    n: int = MOST_TEXTS,
    seed: int = 0,
    device: str | None = None,
    progress: Callable[[str, int, int], None] = lambda *_: None,
    **layout: Any,
) -> Denoiser:
    """Fit a repair to a domain's clean text, store it, and return it. No labels are needed.

    Args:
        data: The texts, in any form that `unswap.audit` takes.
        out: A new or empty folder for the repair.
        model: The encoder to start from. By default, the language's sentence encoder.
        masked_lm: The masked language model that makes some of the edits to learn from. By default, the language's.
        language: A code or a `Language`. Only English can be fitted.
        epochs: How many times to go through the texts, with new random edits each time.
        learning_rate: The encoder's highest rate.
        clean_edits: The share of the words of clean text that the threshold is set to change, besides those
            that the decoder changes.
        n: The most texts to learn from.
        seed: Seeds the sample and every random choice.
        device: Such as "cpu" or "cuda:1". By default, a GPU if there is one.
        progress: Called with a title, the steps done and their total.
        **layout: How to read a file: `text_column`, `pair_column`, `label_column`, `split`, `header`, `separator`
            and `encoding`, as in `unswap.Layout`.

    Example:
        repair = unswap.fit_repair("messages.csv", "repair/")
        print(repair(["Plese call me back"])[0].text)
    """
    if not (epochs > 0 and learning_rate > 0 and 0 <= clean_edits < 1):
        raise InputError("--epochs and --learning-rate must be above 0, and --clean-edits a share such as 0.015.")
    text_language = open_language(language)
    check_language(text_language)
    model = str(model or text_language.encoder)
    out = Path(out)
    table = data if isinstance(data, Table) else read_table(data, Layout(**layout), labelled=False)
    rng = Random(seed)
    texts, held_out = _split(_distinct_texts(table, n, seed), rng)
    word_shares = _word_shares(texts, text_language)
    index = domain_index(text_language, word_shares, built_in_weights())
    decoded = first_stage(WordList(text_language, word_shares))(held_out)
    if not _are_in_language(decoded[:LANGUAGE_SAMPLE], index):
        raise InputError(f"The texts of {table.name} are not English, the only language that can be fitted.")

    with claimed(out, UNFINISHED, "empty"), torch.random.fork_rng():
        torch.manual_seed(seed)
        network = DenoiserNetwork.from_encoder(model, "auto", device)
        train_network(
            network,
            Corrupter(index, open_masked_lm(masked_lm or text_language.masked_lm, "auto", device)),
            _batches(texts, epochs, rng),
            learning_rate=learning_rate,
            rng=rng,
            seed=seed,
            out=out,
            progress=progress,
        )
        settings = {
            "model": Path(model).name,
            "texts": len(texts),
            "epochs": epochs,
            "seed": seed,
            "clean_edits": clean_edits,
            "threshold": _threshold(network, index, decoded, clean_edits),
        }
        with staged(out, last=RECORD) as stage, quietly():
            save_denoiser(stage, network, index.weights, word_shares, settings)
    return Denoiser(out, language=language, device=device)


def _distinct_texts(table: Table, n: int, seed: int) -> list[str]:
    examples = read_examples(table, n=n, seed=seed).drawn
    texts = list(dict.fromkeys(last_field(example.text) for example in examples))
    if len(texts) < FEWEST_TEXTS:
        raise InputError(f"Fitting needs {FEWEST_TEXTS} different texts, and got {len(texts)}. Use the repair auto.")
    return texts


def _split(texts: list[str], rng: Random) -> tuple[list[str], list[str]]:
    """Those to learn from, and those to hold out."""
    rng.shuffle(texts)
    count = min(MOST_HELD_OUT, len(texts) // 5)
    return texts[count:], texts[:count]


def _word_shares(texts: Sequence[str], language: Language) -> dict[str, float]:
    """Rare words are left out: they are the private ones, and the network must learn that clean text has some."""
    uses: Counter[str] = Counter()
    total = 0
    for text in texts:
        words = language.parse(text).words
        uses.update(set(map(plain, words)))
        total += len(words)
    kept = sorted(word for word, count in uses.items() if count >= LEAST_USES and not any(map(str.isdigit, word)))
    return {word: float(f"{(uses[word] - 1) / total:.3g}") for word in kept}


def _are_in_language(texts: Sequence[Decoded], index: CandidateIndex) -> bool:
    parsed_texts = parse(texts, index)
    judged = sum(len(parsed.origins) for parsed in parsed_texts)
    return judged > LEAST_JUDGED * sum(len(parsed.text) for parsed in parsed_texts)


def _batches(texts: Sequence[str], epochs: float, rng: Random) -> list[list[str]]:
    """Those of every epoch, in order."""
    examples = []
    for text in texts:
        # Cut at spaces and not into words, so that the punctuation stays.
        examples += [" ".join(run) for run in _runs(text.split(), EXAMPLE_WORDS)]
    batches = []
    for _ in range(ceil(epochs)):
        examples.sort(key=lambda text: len(text) * rng.uniform(0.9, 1.1))  # little padding, and new company each time
        epoch = _runs(examples, BATCH)
        batches += rng.sample(epoch, len(epoch))
    batches_in_an_epoch = len(batches) // ceil(epochs)
    return batches[: ceil(epochs * batches_in_an_epoch)]


def _threshold(network: DenoiserNetwork, index: CandidateIndex, texts: list[Decoded], clean_edits: float) -> float:
    """The lowest at which no more than that share of the words of `texts` would change once more."""
    chances = []
    for batch in _runs(texts, BATCH):
        parsed_texts = parse(batch, index)
        for parsed, log_odds in zip(parsed_texts, network(parsed_texts)):
            chances += edit_chances(parsed, log_odds)
    word_count = sum(len(index.vocabulary.language.parse(decoded.text)) for decoded in texts)
    spared = sorted(chances, reverse=True)[int(clean_edits * word_count) :]
    just_above_the_spared = np.nextafter(max(spared, default=0), 1)
    return float(np.clip(just_above_the_spared, LOWEST_THRESHOLD, 1))


def _runs(items: list[Item], size: int) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
