"""What the benchmarks share. See README.md in this folder for the layout of the data."""

import argparse
import gzip
import json
import time
from pathlib import Path

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEST_FILES = {"sst2": "sst2/validation.jsonl.gz", "ag_news": "ag_news/test.jsonl.gz", "yelp": "yelp/test.jsonl.gz"}
WORD_CAPS = {"sst2": 0.2, "ag_news": 0.3, "yelp": 0.1}  # the MAWP paper's, with IMDB's for Yelp


def arguments(description, **defaults):
    """The data folder, and an option for each default. A default of None makes a required path."""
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
    return parser.parse_args()


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def share(flags):
    from unswap.records.figures import interval

    flags = list(flags)
    low, high = interval(sum(flags), len(flags))
    return f"{sum(flags) / max(len(flags), 1):.1%} ({low:.0%} to {high:.0%}, n={len(flags)})"
