"""Fit the weights in channel.json to random edits of clean text. Usage: fit_channel.py FILE:ROWS..."""

import json
import sys
from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from unswap.data.examples import read_examples
from unswap.models.masked_lm import masked_lm
from unswap.repairs.auto import AutoRepair
from unswap.repairs.denoiser_network import NO_ORIGIN
from unswap.repairs.fit.corrupt import Corrupter, TrainingExample
from unswap.repairs.fit.training import choice_loss
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.context import SUSPECT
from unswap.repairs.noisy_channel.weights import EDIT_KINDS, WEIGHTS_FILE, ChannelWeights, built_in_weights

WORDS = 60  # of each text, so that long ones do not outweigh the rest
PASSES = 3
NO_KIND = -1  # pads a word's origins
PENALTY = 1e-5  # on the squares of the weights


def padded(arrays: list[np.ndarray], filler: int = 0) -> torch.Tensor:
    return pad_sequence(list(map(torch.from_numpy, arrays)), batch_first=True, padding_value=filler)


def fit(examples: list[TrainingExample], features: list[dict[int, np.ndarray]]) -> np.ndarray:
    """A row of weights for each kind of edit. `features` has, for each example, those of its words by position."""
    words = [(example, position) for example, own in zip(examples, features) for position in own]
    kinds = padded([example.parsed.origins[position].kinds for example, position in words], NO_KIND)
    is_right = padded([example.answers(position) for example, position in words])
    inputs = padded([rows for own in features for rows in own.values()]).float()

    # Standardised, so that one penalty and one step size suit all. The first column is the constant.
    real = inputs[kinds != NO_KIND]
    mean = real.mean(0)
    spread = real.std(0).clamp(min=1e-3)
    mean[0] = 0
    spread[0] = 1
    inputs = (inputs - mean) / spread
    weights = torch.zeros(len(EDIT_KINDS), inputs.shape[2], requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=120, line_search_fn="strong_wolfe")

    def closure() -> torch.Tensor:
        optimizer.zero_grad()
        for_every_kind = inputs @ weights.T
        log_odds = for_every_kind.gather(2, kinds.clamp(min=0)[..., None])[..., 0]
        loss = choice_loss(log_odds.masked_fill(kinds == NO_KIND, NO_ORIGIN), is_right)
        loss = loss + PENALTY * weights[:, 1:].square().sum()
        loss.backward()
        return loss

    optimizer.step(closure)
    corrupted = 1 - is_right[:, 0].float().mean()
    sys.stderr.write(f"{len(words)} words, {corrupted:.1%} corrupted, loss {closure().item():.4f}\n")
    found = weights.detach() / spread
    found[:, 0] -= found @ mean
    return found.numpy()


def examples_under(weights: ChannelWeights) -> list[TrainingExample]:
    index = CandidateIndex(repair.index.vocabulary, repair.index.vectors, weights)
    return Corrupter(index, masked_lm(language.masked_lm)).examples(texts, Random(0))


texts = []
for entry in sys.argv[1:]:
    path, _, count = entry.rpartition(":")
    texts += [" ".join(row.text.split()[:WORDS]) for row in read_examples(path, n=int(count)).drawn]

repair = AutoRepair()
language = repair.index.vocabulary.language
weights = built_in_weights()
for _ in range(2):  # the weights choose which origins are kept, so fit again on their own choice
    examples = examples_under(weights)
    alone = [{position: own.features for position, own in example.parsed.origins.items()} for example in examples]
    weights = replace(weights, without_context=fit(examples, alone))

examples = examples_under(weights)
parsed_texts = [example.parsed for example in examples]
plans = [repair.context.plan(parsed, parsed.questionable(language, SUSPECT), PASSES) for parsed in parsed_texts]
judged = repair.context.judge(parsed_texts, plans, proposes=True)
examples = [replace(example, parsed=replace(example.parsed, origins=own)) for example, own in zip(examples, judged)]
in_context = [{position: origins.features for position, origins in own.items()} for own in judged]
weights = replace(weights, with_context=fit(examples, in_context))
one_feature_a_line = json.dumps(weights.to_json()).replace("], ", "],\n  ").replace('{"constant', '{\n  "constant')
WEIGHTS_FILE.write_text(one_feature_a_line + "\n")
