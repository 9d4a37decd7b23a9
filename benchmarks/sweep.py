"""Time every path on models that nothing was tuned on, with the share of its time that goes into matrix products.

Base models get a head fitted by ridge regression, so that attacks meet a real boundary. --parts are any of scoring,
attacks, repairs, training and analyses.
"""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx
import torch
from common import MINILM, arguments, repair_named, rows, server, timed
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import unswap
from unswap.attacks import ATTACKS
from unswap.core.outcome import AGAINST_DEFENSES
from unswap.runtime import packing
from unswap.training.methods import METHODS

args = arguments(
    __doc__,
    parts=["scoring", "attacks", "repairs", "training", "analyses"],
    models=["FacebookAI/roberta-base", "answerdotai/ModernBERT-base", "google-bert/bert-base-cased"],
    repairs=["auto:10", "auto:300"],  # each with its rows
    out=Path("runs/sweep"),
)
SENTENCES = rows(args.data / "sst2/sentences.jsonl.gz")
SHORT = [row["text"] for row in rows(args.data / "sst2/test.jsonl.gz")]
LONG = [row["text"] for row in rows(args.data / "imdb/test.jsonl.gz")]
PAIRS = [(row["text"], row["text_pair"]) for row in rows(args.data / "mnli/validation.jsonl.gz")]
PRODUCTS = [(torch, "addmm"), (torch.nn.functional, "linear"), (torch.ops.onednn, "qlinear_pointwise")]
PRODUCTS += [(packing, "scaled_dot_product_attention"), (torch.autograd, "grad")]


@contextmanager
def watched(title):
    """A backward pass counts whole as products."""
    spent, notes = [0.0], []

    def timing(operation, *arguments, **options):
        result, seconds = timed(lambda: operation(*arguments, **options))
        spent[0] += seconds
        return result

    with ExitStack() as stack:
        for owner, name in PRODUCTS:
            stack.enter_context(patch.object(owner, name, partial(timing, getattr(owner, name))))
        start = time.perf_counter()
        yield notes
    seconds = time.perf_counter() - start
    print(
        f"{title}: {seconds:.2f} s, {spent[0] / seconds:.0%} in products",
        *(note(seconds) for note in notes),
        flush=True,
    )


def victim(name):
    folder = args.out / Path(name).name
    if not folder.exists():
        model, tokenizer = AutoModelForSequenceClassification.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        head, seen = [m for m in model.modules() if isinstance(m, torch.nn.Linear)][-1], []
        with head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])), torch.no_grad():
            for at in range(0, 160, 8):
                model(**tokenizer([row["text"] for row in SENTENCES[at : at + 8]], padding=True, return_tensors="pt"))
            mean = (x := torch.cat(seen)).mean(0)
            x, y = x - mean, torch.tensor([[1.0, -1.0], [-1.0, 1.0]])[[row["label"] for row in SENTENCES[:160]]]
            head.weight[:] = 3 * (x.T @ torch.linalg.solve(x @ x.T + x.square().sum(1).mean() * torch.eye(160), y)).T
            head.bias[:] = -head.weight @ mean
        for part in model, tokenizer:
            part.save_pretrained(folder)
    return folder


def command(*arguments):
    return timed(
        lambda: subprocess.run([sys.executable, "-m", "unswap", *map(str, arguments)], check=True, capture_output=True)
    )[1]


def scoring():
    for name in args.models:
        model, plain = unswap.load(victim(name)), pipeline("text-classification", str(victim(name)))
        print(f"{name}: fast pass ready in {timed(model.describe)[1]:.1f} s, {model.describe().precision}")
        for kind, texts in ("short", SHORT[:64]), ("long", LONG[:6]), ("pairs", PAIRS[:32]):
            given = [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]
            _, baseline = timed(partial(plain, given, batch_size=8, truncation=True, max_length=model.runner.limit))
            with watched(f"  {kind}") as notes:
                model.fast_logits(texts)
                notes.append(lambda seconds, baseline=baseline: f"{baseline / seconds:.1f} times a batched pipeline")


def attacks():
    model = unswap.load(victim(args.models[0]))
    unswap.audit(model, SHORT[:1], attacks=["bae"])
    for name in (name for name in ATTACKS if name not in AGAINST_DEFENSES):
        with watched(name) as notes:
            audit = unswap.audit(model, SHORT[:10], attacks=[name], threat="constrained")
            notes.append(
                lambda seconds, audit=audit: f"{sum(o.queries for o in audit.outcomes) / seconds:.0f} queries a second"
            )
    path = _saved(SHORT[:10])
    options = "--attack", "deepwordbug", "--threat", "constrained", "--out", args.out / f"run-{time.time_ns()}"
    print(f"deepwordbug by command: {command('audit', victim(args.models[0]), path, *options):.1f} s")
    for ending in "html", "md":
        print(f"report as {ending}: {command('report', options[-1], '--out', args.out / f'report.{ending}'):.2f} s")


def repairs():
    for spec, _, count in (entry.rpartition(":") for entry in args.repairs):
        texts, repair = (
            [row["text"] for row in rows(args.data / "sst2/train.jsonl.gz")[: int(count)]],
            repair_named(spec),
        )
        repair(["Load it frst."])
        with watched(f"{spec}, {count} rows, Python"):
            repair(texts)
        print(f"  command: {command('repair', _saved(texts), '--method', spec, '--out', args.out / 'out.jsonl'):.1f} s")
        with server("unswap", "serve", "--repair", spec) as (url, _), httpx.Client(base_url=url, timeout=600) as client:
            bodies = [{"inputs": texts[at : at + 256]} for at in range(0, len(texts), 256)]
            _, seconds = timed(lambda: [client.post("/repair", json=body).raise_for_status() for body in bodies])  # noqa: B023
            print(f"  HTTP: {seconds:.2f} s", flush=True)


def training():
    square = torch.randn(2048, 2048)
    limit = 2 * 2048**3 / min(timed(lambda: square @ square)[1] for _ in range(3))
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(victim(MINILM)).train(),
        AutoTokenizer.from_pretrained(MINILM),
    )
    middling = sorted(SENTENCES[:160], key=lambda row: len(row["text"]))[64:96]
    batch = dict(tokenizer([row["text"] for row in middling], padding=True, return_tensors="pt"))
    batch["labels"] = torch.tensor([row["label"] for row in middling])
    unswap.Training(model, METHODS["swaps"]).backward(batch)
    with FlopCounterMode(display=False) as counter:
        model(**batch).loss.backward()
    print(f"fp32 products run at {limit / 1e9:.0f} GFLOP/s: {counter.get_total_flops() / limit:.2f} s for a stock pass")
    for name, method in METHODS.items():
        step = unswap.Training(model, method, tokenizer=tokenizer)
        if name == "swaps":
            step.backward(batch)  # its words are looked up once
        with watched(f"  {name}"):
            step.backward(batch)


def analyses():
    model, data = unswap.load(victim(args.models[0])), [(row["text"], row["label"]) for row in SENTENCES[:10]]
    with watched("landscape"):
        unswap.loss_landscape(model, data, size=5)
    with watched("drift"):
        unswap.feature_drift(model, data)


def _saved(texts):
    path = args.out / "texts.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


for part in args.parts:
    {work.__name__: work for work in (scoring, attacks, repairs, training, analyses)}[part]()
