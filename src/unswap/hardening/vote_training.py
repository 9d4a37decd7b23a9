"""Train a table of votes on its own exact worst case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from unswap.defenses.vote_table import FULL_VOTE, Roll, VoteTable, spellings, voters
from unswap.defenses.votes import LOGITS_A_VOTE
from unswap.language.lexicon import Lexicon, WordVectors

FEWEST_USES = 2  # of a word without a vector. The rarer ones teach the row for unknown words
LONGEST = 1000  # words of a text that are trained on
BATCH = 256
EPOCHS = 10
FEWEST_STEPS = 200
OWN_RATE = 0.3  # the learning rates of a word's own term, of the map from its vector, and of the head starts
VECTOR_RATE = 0.2
HEAD_START_RATE = 0.02
HALF_TRUSTED = 3  # the own term of a word with this many uses is left out of half of the steps
SLACK = 1.0  # the lead, in full votes, that the worst case should keep
SLOPE = 0.4  # of the sigmoid that stands in for "is proved"
SHARPENING = 2.0  # a word that leans to an answer on the training rows may as well vote for it in full
_PADDING = -1


@dataclass(frozen=True, kw_only=True)
class Aim:
    """What to train for."""

    words: int  # that may change
    defended: tuple[int, ...]  # the answers whose texts are attacked
    voted_for: tuple[int, ...]  # the answers that words can vote for
    weight: float  # of the worst case, beside the clean loss
    giving_up: float  # above 0: the higher, the sooner a text that is far from a proof stops counting


class Ballots:
    """Labelled texts as rows of one table, whose words are theirs and the lexicon's."""

    def __init__(self, texts: Sequence[str], answers: Sequence[int], lexicon: Lexicon) -> None:
        uses = Counter(word for text in texts for word in voters(text))
        by_spelling: Counter[str] = Counter()
        for word, count in uses.items():
            by_spelling[next(spellings(word))] += count
        common = {spelling for spelling, count in by_spelling.items() if count >= FEWEST_USES}
        known = _vectors_by_spelling(lexicon)
        self.roll = Roll(sorted(common | known.keys()))
        self.vectors = _stacked(known, self.roll)
        self.rows = [torch.tensor(self.roll.rows(text)[:LONGEST], dtype=torch.long) for text in texts]
        self.answers = torch.tensor(answers)
        self.uses = torch.bincount(torch.cat(self.rows), minlength=len(self.vectors))


def train_votes(ballots: Ballots, answers: int, aim: Aim, seed: int) -> tuple[VoteTable, np.ndarray]:
    """The table and the head starts. A word's leaning is a linear map of its vector, plus a term of its own."""
    generator = torch.Generator().manual_seed(seed)
    used = ballots.uses.nonzero()[:, 0]  # only these have a term of their own
    place = torch.zeros_like(ballots.uses)
    place[used] = torch.arange(len(used))
    own = torch.zeros(len(used), answers, requires_grad=True)
    projection = torch.zeros(ballots.vectors.shape[1], answers, requires_grad=True)
    head_starts = torch.zeros(answers, requires_grad=True)
    is_voted_for = _among(aim.voted_for, answers)
    trust = ballots.uses / (ballots.uses + HALF_TRUSTED)

    batches = _batches(len(ballots.rows), generator)
    rates = [(own, OWN_RATE), (projection, VECTOR_RATE), (head_starts, HEAD_START_RATE)]
    optimizer = torch.optim.Adam([{"params": [weights], "lr": rate} for weights, rate in rates])
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    with torch.enable_grad():
        for batch in batches:
            rows = pad_sequence([ballots.rows[index] for index in batch], batch_first=True, padding_value=_PADDING)
            distinct, places = rows.clamp(min=0).unique(return_inverse=True)
            is_trusted = torch.rand(len(distinct), generator=generator) < trust[distinct]
            leanings = ballots.vectors[distinct] @ projection + own[place[distinct]] * is_trusted[:, None]
            cast = functional.embedding(places, leanings.sigmoid() * is_voted_for) * (rows != _PADDING)[..., None]
            optimizer.zero_grad()
            _loss(cast, head_starts, ballots.answers[batch], aim).backward()
            optimizer.step()
            schedule.step()

    with torch.no_grad():
        leanings = ballots.vectors @ projection
        leanings[used] += own * trust[used, None]
        votes = (SHARPENING * leanings).sigmoid() * is_voted_for
        return VoteTable(ballots.roll.words, _whole(votes)), _whole(head_starts)


def _loss(cast: torch.Tensor, head_starts: torch.Tensor, truth: torch.Tensor, aim: Aim) -> torch.Tensor:
    """`cast` is (texts, words, answers), in full votes. The worst case is that of `VoteTable.worst_losses`."""
    answers = len(head_starts)
    tallies = cast.sum(1) + head_starts
    is_true = functional.one_hot(truth, answers).bool()
    in_favour = ((cast * is_true[:, None]).sum(-1, keepdim=True) - cast).relu()
    taken_out = in_favour.topk(min(aim.words, cast.shape[1]), dim=1).values.sum(1)
    brought_in = aim.words * _among(aim.voted_for, answers)
    losses = (taken_out + brought_in) * _among(aim.defended, answers)[truth, None]
    leads = tallies[is_true][:, None] - tallies - losses
    worst_lead = leads.masked_fill(is_true, torch.inf).amin(-1)
    log_proved = functional.logsigmoid(SLOPE * (worst_lead - SLACK))
    # The generalised cross-entropy of Zhang and Sabuncu (2018), which is bounded.
    worst_case = -torch.expm1(aim.giving_up * log_proved) / aim.giving_up
    return functional.cross_entropy(LOGITS_A_VOTE * tallies, truth) + aim.weight * worst_case.mean()


def _batches(texts: int, generator: torch.Generator) -> list[list[int]]:
    epochs = max(EPOCHS, ceil(FEWEST_STEPS / ceil(texts / BATCH)))
    orders = [torch.randperm(texts, generator=generator) for _ in range(epochs)]
    return [batch.tolist() for order in orders for batch in order.split(BATCH)]


def _vectors_by_spelling(lexicon: Lexicon) -> dict[str, np.ndarray]:
    if not isinstance(lexicon, WordVectors):
        return {}
    return {word: vector for word, vector in zip(lexicon.words, lexicon.vectors) if word.isalpha()}


def _stacked(known: dict[str, np.ndarray], roll: Roll) -> torch.Tensor:
    """A row for each of the table's. Its last entry is 1, which gives all words a common leaning."""
    width = max(map(len, known.values()), default=0)
    vectors = np.zeros((len(roll.words) + 1, width + 1), np.float32)
    vectors[:, -1] = 1
    for row, word in enumerate(roll.words, 1):
        if word in known:
            vectors[row, :-1] = known[word]
    return torch.from_numpy(vectors)


def _among(chosen: Sequence[int], answers: int) -> torch.Tensor:
    return torch.tensor([float(answer in chosen) for answer in range(answers)])


def _whole(full_votes: torch.Tensor) -> np.ndarray:
    return (full_votes * FULL_VOTE).round().long().numpy()
