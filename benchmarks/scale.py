"""How time and memory grow with the input, through the command. A tiny model keeps the rest in view."""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from common import DISTILBERT, arguments, rows, timed
from playwright.sync_api import sync_playwright

import unswap
from unswap.data.examples import read_examples
from unswap.results.report.page import write_page

TINY = "google/bert_uncased_L-2_H-128_A-2"
args, scratch = arguments(__doc__), tempfile.TemporaryDirectory()
folder, sentences = Path(scratch.name), rows(args.data / "sst2/sentences.jsonl.gz")


def table(texts):
    path = folder / "in.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("text", "label")])
        csv.writer(stream).writerows((text, number % 2) for number, text in enumerate(texts))
    return path


def texts(count):
    return (row["text"] for row in islice(cycle(sentences), count))


def command(*arguments):
    """Seconds and peak memory in GB."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    (_, status, usage), seconds = timed(
        lambda: os.wait4(subprocess.Popen(["unswap", *map(str, arguments)], **quiet).pid, 0)
    )
    if os.waitstatus_to_exitcode(status) not in (0, 2):
        sys.exit(f"unswap {arguments} failed")
    return seconds, usage.ru_maxrss / 1e6


def repair(source):
    return command(
        "repair",
        table(source),
        "--masked-lm",
        TINY,
        "--method",
        "mask-defense",
        "--every",
        8,
        "--out",
        folder / "out.jsonl",
    )


print(f"--help: {min(command('--help')[0] for _ in range(5)):.2f} s")
print(f"a wrong column: {command('audit', DISTILBERT, table(texts(9)), '--text-column', 'x')[0]:.2f} s")
start = min(repair(["One word."])[0] for _ in range(2))
print(f"repair starts in {start:.1f} s, which is left out below")
for count in 500, 5000:
    seconds, peak = repair(texts(count))
    print(f"repair {count} rows: {seconds - start:.1f} s, {peak:.2f} GB", flush=True)
for count in 150, 1500:
    seconds, peak = repair([document := " ".join(texts(count))] * 3)
    print(f"repair 3 texts of {len(document):,} characters: {seconds - start:.1f} s, {peak:.2f} GB", flush=True)
path = table(texts(1_000_000))
print(f"sampling 200 of a million rows: {timed(lambda: read_examples(path, n=200))[1]:.1f} s")

audit = unswap.audit(DISTILBERT, sentences, attacks=["deepwordbug"], threat="stock", n=10)
many = [replace(outcome, row=row) for row, outcome in zip(range(10_000), cycle(audit.outcomes))]
write_page([replace(audit, outcomes=many)], folder / "report.html")
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    seconds = timed(lambda: (page.goto((folder / "report.html").as_uri()), page.wait_for_selector("article")))[1]
print(f"the page for 10,000 examples (ten, repeated) opens in {seconds:.2f} s")
