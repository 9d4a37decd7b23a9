import csv
import itertools
import re

import numpy as np
import pytest
import torch
from hypothesis import settings
from rapidfuzz.distance import Levenshtein
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from unswap.cli import main
from unswap.core import retries

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

TINY = "google/bert_uncased_L-2_H-128_A-2"
SMALL_HELPERS = {"encoder": TINY, "masked_lm": TINY}
WORDS = {
    "negative": ["terrible", "boring", "awful", "stupid", "dull", "ugly"],
    "positive": ["wonderful", "charming", "great", "funny", "clever", "lovely"],
}
FRAMES = ["The movie was {}.", "What a {} story, told  slowly!", "I found the acting {} and the music loud."]
REVIEWS = [(frame.format(word), label) for frame in FRAMES for label, words in WORDS.items() for word in words]


def keywords(texts):
    """A classifier that knows twelve words and leans negative."""
    counts = [[sum(w in words for w in re.findall(r"\w+", text.lower())) for words in WORDS.values()] for text in texts]
    return 3.0 * np.array(counts) + [[0.5 + len(text) / 1000, 0] for text in texts]


keywords.labels = list(WORDS)


def by_spelling(texts):
    """It gives the clean answers of `keywords`, and no typo moves them."""
    return keywords([min(REVIEWS, key=lambda row: Levenshtein.distance(text, row[0]))[0] for text in texts])


by_spelling.labels = keywords.labels


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    """`tokenizer` comes from the Hub, and `victim` and most other models' fixtures use it."""
    for item in items:
        if "tokenizer" in item.fixturenames:
            item.add_marker(pytest.mark.download)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "PAUSES", [0] * len(retries.PAUSES))


@pytest.fixture(scope="session")
def tokenizer():
    return AutoTokenizer.from_pretrained(TINY)


@pytest.fixture(scope="session")
def victim(tmp_path_factory, tokenizer):
    """The folder of a tiny BERT that has learnt REVIEWS."""
    torch.manual_seed(0)
    names = dict(enumerate(WORDS))
    model = AutoModelForSequenceClassification.from_pretrained(TINY, id2label=names).train()
    batch = tokenizer([text for text, _ in REVIEWS], padding=True, return_tensors="pt")
    batch["labels"] = torch.tensor([label == "positive" for _, label in REVIEWS]).long()
    optimizer = torch.optim.AdamW(model.parameters(), 5e-4)
    for _ in itertools.repeat(None, 30):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    folder = tmp_path_factory.mktemp("victim")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def reviews(tmp_path):
    path = tmp_path / "reviews.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *REVIEWS])
    return path


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `unswap` in this process, in a scratch folder. Returns its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, *capsys.readouterr()

    return run
