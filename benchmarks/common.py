"""What the benchmarks share. See README.md in this folder for the layout of the data."""

import argparse
import gzip
import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TINY, MINILM = "google/bert_uncased_L-2_H-128_A-2", "sentence-transformers/all-MiniLM-L6-v2"
BERT = "google-bert/bert-base-uncased"
TEST_FILES = {"sst2": "sst2/validation.jsonl.gz"} | {n: f"{n}/test.jsonl.gz" for n in ("ag_news", "yelp", "imdb")}
WORD_CAPS = {"sst2": 0.2, "ag_news": 0.3, "imdb": 0.1, "yelp": 0.1}  # the MAWP paper's, with IMDB's for Yelp


def arguments(description, full=None, **defaults):
    """The data folder, and an option for each default. A default of None makes a required path.

    `full` holds the defaults that --full puts in their place.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder")
    for name, default in defaults.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(default, list):
            parser.add_argument(flag, nargs="*", default=default, type=type(default[0]))
        else:
            parser.add_argument(
                flag, default=default, type=Path if default is None else type(default), required=default is None
            )
    if full:
        parser.add_argument("--full", action="store_true", help="the paper's own size")
        parser.set_defaults(**(full if "--full" in sys.argv else {}))
    return parser.parse_args()


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def where(model, cases, right):
    """The fast pass screens, and the unmodified model decides."""
    for logits in model.fast_logits, model.logits:
        guesses = logits([text for text, _ in cases]).argmax(1)
        cases = [case for case, guess in zip(cases, guesses) if (guess == case[1]) == right]
    return cases


def kept(path, work):
    """The JSON at `path`, made by `work` if it is not there yet, so that a script resumes."""
    from unswap.files import write_json

    if not path.exists():
        write_json(path, work())
    return json.loads(path.read_text(encoding="utf-8"))


def repair_named(name, masked_lm=BERT):
    """none, decode, auto, auto:THRESHOLD, mask-defense, mask-defense:K for every K-th word, or a fitted folder."""
    from unswap.repairs import open_repair

    name, _, value = name.partition(":")
    setting = {"every" if name == "mask-defense" else "threshold": json.loads(value)} if value else {}
    return None if name == "none" else open_repair(name, masked_lm, **setting)


def trained(folder, model, data, method, **schedule):
    """Train into `folder`, unless it holds a finished model."""
    import unswap
    from unswap.training.job.folder import RECORD

    if not (folder / RECORD).exists() or not json.loads((folder / RECORD).read_text())["finished"]:
        unswap.train(model, data, folder, method=method, **schedule)
    return folder


def survivors(audit):
    """As in the papers' figures, a text with nothing to edit counts as a failed attack."""
    from unswap.results.figures import worst_cases

    return [outcome.outcome in ("survived", "untested") for outcome in worst_cases(audit.outcomes)]


@contextmanager
def server(*command):
    """Run a module that serves HTTP on a free loopback port. Yields its URL and its process."""
    import httpx
    import psutil

    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    process = psutil.Popen(
        [sys.executable, "-m", *command, "--port", url.rpartition(":")[2]], stderr=subprocess.DEVNULL
    )
    try:
        httpx.Client(transport=httpx.HTTPTransport(retries=9)).get(f"{url}/health", timeout=60)
        yield url, process
    finally:
        process.kill()


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def share(flags):
    from unswap.results.figures import interval

    flags = list(flags)
    low, high = interval(sum(flags), len(flags))
    return f"{sum(flags) / max(len(flags), 1):.1%} ({low:.0%} to {high:.0%}, n={len(flags)})"
