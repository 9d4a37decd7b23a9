"""Load `unswap serve` on loopback, beside the library and a plain FastAPI route around a transformers pipeline."""

import asyncio
import itertools
import os
import time
from collections import Counter
from functools import partial
from pathlib import Path

import aiohttp
import numpy as np
from common import DISTILBERT, arguments, rows, server, timed


def plain_app():
    from fastapi import FastAPI
    from transformers import pipeline

    app = FastAPI()
    classify = pipeline("text-classification", os.environ["MODEL"])
    app.get("/health")(lambda: {})

    @app.post("/predict")
    def predict(body: dict):
        return classify(body["inputs"], top_k=None)

    return app


async def ask(session, url):
    start = time.perf_counter()
    try:
        async with session.post(f"{url}/predict", json={"inputs": next(stream)}) as answer:
            await answer.read()
            return answer.status, time.perf_counter() - start
    except (aiohttp.ClientError, TimeoutError) as error:
        return type(error).__name__, time.perf_counter() - start


async def closed_loop(url, clients):
    async def client():
        while time.perf_counter() < start + args.seconds:
            answers.append(await ask(session, url))

    async with aiohttp.ClientSession() as session:
        await ask(session, url)
        start = time.perf_counter()
        answers = []
        await asyncio.gather(*(client() for _ in range(clients)))
    rate = len(answers) / (time.perf_counter() - start)
    p50, p99 = np.percentile([seconds * 1e3 for _, seconds in answers], [50, 99])
    print(f"  {clients} clients: {rate:.1f} a second, p50 {p50:.0f} ms, p99 {p99:.0f} ms,", count_statuses(answers))
    return rate


async def overload(url, process, rate):
    sent = []
    megabytes = {}  # at the start of each ten seconds
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        start = time.perf_counter()
        while (now := time.perf_counter() - start) < args.overload:
            due = int(now * rate) - len(sent)
            sent += [asyncio.create_task(ask(session, url)) for _ in range(due)]
            megabytes.setdefault(int(now // 10), process.memory_info().rss >> 20)
            await asyncio.sleep(0.01)
        answers = await asyncio.gather(*sent)
    refusal = np.median([seconds * 1e3 for status, seconds in answers if status == 429])
    print(f"  {len(sent) / args.overload:.0f} a second for {args.overload} s:", count_statuses(answers))
    print(f"  median 429 in {refusal:.0f} ms; MB", *megabytes.values())


def count_statuses(answers):
    return dict(Counter(status for status, _ in answers))


if __name__ == "__main__":
    args = arguments(__doc__, model=DISTILBERT, seconds=12, overload=60, repairs=["none", "auto"])
    os.environ["MODEL"] = args.model
    texts = [row["text"] for row in rows(args.data / "sst2/sentences.jsonl.gz")]
    stream = itertools.cycle(texts)
    import unswap

    model = unswap.load(args.model, precision="fp32")
    model.fast_logits(texts[:32])
    for name, logits in ("stock", model.logits), ("lean fp32", model.fast_logits):
        _, seconds = timed(partial(logits, texts[:600]))
        print(f"library, {name}, one batch: {600 / seconds:.1f} a second")
    for repair in args.repairs:
        print(f"unswap serve, repair {repair}")
        options = [] if repair == "none" else ["--repair", repair]
        with server("unswap", "serve", args.model, *options) as (url, process):
            rates = [asyncio.run(closed_loop(url, clients)) for clients in (1, 32)]
            if repair == "none" and args.overload:
                asyncio.run(overload(url, process, 10 * rates[-1]))
    print("plain FastAPI")
    options = ["--factory", "serve_load:plain_app", "--app-dir", Path(__file__).parent, "--no-access-log"]
    with server("uvicorn", *options) as (url, _):
        for clients in 1, 32:
            asyncio.run(closed_loop(url, clients))
