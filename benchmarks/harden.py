"""Time `unswap harden` from the start of its process to the end, on about 5,000 rows in all.

The cases are tfidf and checkpoint, on SMS spam; toxic-bert, on offensive tweets; and distilbert, on SST-2. Without
--checkpoint, a MiniLM is trained on the messages first, off the clock. --options are passed on to the command.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from common import DISTILBERT, MINILM, arguments, rows, timed, trained

args = arguments(
    __doc__,
    cases=["tfidf", "checkpoint", "toxic-bert", "distilbert"],
    checkpoint="",
    options="",
    out=Path("runs/harden"),
)
ROWS = 5000
TFIDF = """
import json
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

rows = [json.loads(line) for line in open("train.jsonl")]
model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LogisticRegression(C=100))
model.fit([row["text"] for row in rows], [row["label"] for row in rows])
"""


def parts_of(case):
    """Training, validation and test rows. No model was trained on the last two."""
    if case == "distilbert":
        train, validation, test = (
            rows(args.data / f"sst2/{name}.jsonl.gz") for name in ("sentences", "test", "validation")
        )
        validation = validation[:1000]
    else:
        folder = args.data / "guards" / ("offensive" if case == "toxic-bert" else "sms_spam")
        train, validation, test = (rows(folder / f"{name}.jsonl.gz") for name in ("train", "validation", "test"))
    if case in ("distilbert", "toxic-bert"):
        train = train[: ROWS - len(validation) - len(test)]
    return {"train": train, "validation": validation, "test": test}


def model_of(case, folder):
    """MODEL, with the options that it needs."""
    if case == "tfidf":
        (folder / "tfidf.py").write_text(TFIDF)
        return ["tfidf:model", "--guard", "spam"]
    if case == "checkpoint":
        schedule = {"epochs": 1, "batch_size": 16, "learning_rate": 1e-4}
        name = args.checkpoint or trained(args.out / "minilm", MINILM, folder / "train.jsonl", "plain", **schedule)
        return [str(Path(name).resolve()) if Path(name).exists() else name, "--guard", "spam"]
    if case == "toxic-bert":
        return ["unitary/toxic-bert", "--guard", "toxic", "--label-map", "offensive=toxic"]
    if case == "distilbert":
        return [DISTILBERT]
    sys.exit(f"Unknown case {case}.")


args.out.mkdir(parents=True, exist_ok=True)
for case in args.cases:
    folder = Path(tempfile.mkdtemp(prefix=f"{case}-", dir=args.out))  # a new one, so that nothing is resumed
    parts = parts_of(case)
    for name, part in parts.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in part))
    model, *options = model_of(case, folder)
    files = ["train.jsonl", "--validation", "validation.jsonl", "--test", "test.jsonl", "--out", "hardened"]
    command = [sys.executable, "-m", "unswap", "harden", model, *files, *options, *shlex.split(args.options)]
    ran, seconds = timed(lambda command=command, folder=folder: subprocess.run(command, cwd=folder, check=False))
    summary = folder / "hardened/audit/summary.json"
    audit = f", {json.loads(summary.read_text())['seconds']:.0f} s of them in the audit" if summary.exists() else ""
    count = sum(map(len, parts.values()))
    print(f"{case}: {count:,} rows in {seconds:.0f} s{audit}; exit code {ran.returncode}; in {folder}\n", flush=True)
