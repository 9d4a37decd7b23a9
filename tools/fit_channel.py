"""Fit the weights in channel.json to random edits of clean text. Usage: fit_channel.py FILE:ROWS..."""

import json
import sys
from random import Random

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from unswap.data.examples import read_examples
from unswap.repairs.auto import AutoRepair
from unswap.repairs.fit.corrupt import Tamperer, loss
from unswap.repairs.noisy_channel.candidate_index import Sources
from unswap.repairs.noisy_channel.weights import KINDS, WEIGHTS, Channel, fitted_channel

WORDS = 60  # of each text, so that long ones do not outweigh the rest


def fit(kinds: list[np.ndarray], features: list[np.ndarray], answers: list[np.ndarray]) -> np.ndarray:
    x = pad_sequence([torch.from_numpy(rows).float() for rows in features], batch_first=True)
    kind = pad_sequence(list(map(torch.from_numpy, kinds)), batch_first=True, padding_value=-1)
    real = x[kind >= 0]
    # Standardised, so that one penalty and one step size suit all. The first column is the constant.
    mean, spread = real.mean(0), real.std(0).clamp(min=1e-3)
    mean[0], spread[0] = 0, 1
    x = (x - mean) / spread
    weights = torch.zeros(len(KINDS), x.shape[2], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=120, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimizer.zero_grad()
        log_odds = (x @ weights.T).gather(2, kind.clamp(min=0)[..., None])[..., 0].masked_fill(kind < 0, -1e4)
        value = loss(log_odds, right) + 1e-5 * weights[:, 1:].square().sum()
        value.backward()
        return value

    right = pad_sequence(list(map(torch.from_numpy, answers)), batch_first=True)
    optimizer.step(closure)
    sys.stderr.write(f"{len(x)} words, {1 - right[:, 0].float().mean():.1%} tampered, loss {closure().item():.4f}\n")
    found = weights.detach() / spread
    found[:, 0] -= found @ mean
    return found.numpy()


texts = []
for path, _, count in (entry.rpartition(":") for entry in sys.argv[1:]):
    texts += [" ".join(row.text.split()[:WORDS]) for row in read_examples(path, n=int(count)).drawn]
repair, channel = AutoRepair(), fitted_channel()
for _ in range(2):  # the weights choose which origins are kept, so fit again on their own choice
    sources = Sources(repair.sources.vectors, repair.sources.usage, channel)
    lessons = Tamperer(sources).lessons(texts, Random(0))
    words = [(own.kinds, own.features, one.answers(at)) for one in lessons for at, own in one.reading.origins.items()]
    channel = Channel(fit(*zip(*words)), channel.with_context)
lessons = Tamperer(Sources(sources.vectors, sources.usage, channel)).lessons(texts, Random(0))
evidence = repair.evidence([one.reading for one in lessons])
words = [(one.reading.origins[at].kinds, own[at], one.answers(at)) for one, own in zip(lessons, evidence) for at in own]
stored = Channel(channel.without_context, fit(*zip(*words))).to_json()
WEIGHTS.write_text(json.dumps(stored).replace("], ", "],\n  ").replace('{"constant', '{\n  "constant') + "\n")
