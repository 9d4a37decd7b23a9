"""Train a table of votes on its own exact worst case."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from unswap.defenses.vote_table import FULL_VOTE, LARGEST_LEANING, Roll, VoteTable, spellings, voters
from unswap.defenses.votes import LOGITS_A_VOTE
from unswap.language.lexicon import Lexicon, WordVectors

FEWEST_USES = 2  # of a word without a vector. The rarer ones teach the row for unknown words
LONGEST = 1000  # words of a text that are trained on
BATCH = 256
EPOCHS = 5
FEWEST_STEPS = 200
VECTOR_RATE = 0.1  # the learning rate of the map from a word's vector
HEAD_START_RATE = 0.02
HALF_TRUSTED = 3  # the own term of a word with this many uses is left out of half of the steps
SLACK = 1.0  # the lead, in full votes, that the worst case should keep
SLOPE = 0.4  # of the sigmoid that stands in for "is proved"
WEIGHT = 10  # of the worst case, beside the clean loss
GIVING_UP = 0.1  # the higher, the sooner a text that is far from a proof stops counting
_PADDING = -1


@dataclass(frozen=True, kw_only=True)
class Aim:
    """What to train for."""

    words: int  # that may change
    defended: tuple[int, ...]  # the answers whose texts are attacked
    one_sided: bool = False  # for a guard: no word can vote for passing
    own_rate: float  # the learning rate of a word's own term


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
    trust = ballots.uses / (ballots.uses + HALF_TRUSTED)

    batches = _batches(len(ballots.rows), generator)
    rates = [(own, aim.own_rate), (projection, VECTOR_RATE), (head_starts, HEAD_START_RATE)]
    optimizer = torch.optim.Adam([{"params": [weights], "lr": rate} for weights, rate in rates])
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    with torch.enable_grad():
        for batch in batches:
            rows = pad_sequence([ballots.rows[index] for index in batch], batch_first=True, padding_value=_PADDING)
            distinct, places = rows.clamp(min=0).unique(return_inverse=True)
            is_trusted = torch.rand(len(distinct), generator=generator) < trust[distinct]
            leanings = ballots.vectors[distinct] @ projection + own[place[distinct]] * is_trusted[:, None]
            of_texts = functional.embedding(places, _allowed(leanings, aim)) * (rows != _PADDING)[..., None]
            optimizer.zero_grad()
            _loss(of_texts, head_starts, ballots.answers[batch], aim).backward()
            optimizer.step()
            schedule.step()

    with torch.no_grad():
        leanings = ballots.vectors @ projection
        leanings[used] += own * trust[used, None]
        whole = _whole(_allowed(leanings, aim))
        whole += LARGEST_LEANING - whole.max(-1, keepdims=True)  # only the differences count
        return VoteTable(ballots.roll.words, whole.clip(min=0)), _whole(head_starts)


def _allowed(leanings: torch.Tensor, aim: Aim) -> torch.Tensor:
    return functional.softplus(leanings) * _among(aim.defended, leanings.shape[1]) if aim.one_sided else leanings


def _loss(leanings: torch.Tensor, head_starts: torch.Tensor, truth: torch.Tensor, aim: Aim) -> torch.Tensor:
    """`leanings` are (texts, words, answers), in full votes. The worst case is that of `VoteTable.worst_losses`."""
    answers = len(head_starts)
    is_true = functional.one_hot(truth, answers).bool()
    votes = _bounded((leanings * is_true[:, None]).sum(-1, keepdim=True) - leanings)
    leads = votes.sum(1) + head_starts[truth, None] - head_starts
    taken_out = votes.relu().topk(min(aim.words, votes.shape[1]), dim=1).values.sum(1)
    brought_in = 0 if aim.one_sided else aim.words
    losses = (taken_out + brought_in) * _among(aim.defended, answers)[truth, None]
    worst_lead = (leads - losses).masked_fill(is_true, torch.inf).amin(-1)
    log_proved = functional.logsigmoid(SLOPE * (worst_lead - SLACK))
    # The generalised cross-entropy of Zhang and Sabuncu (2018), which is bounded.
    worst_case = -torch.expm1(GIVING_UP * log_proved) / GIVING_UP
    return functional.cross_entropy(-LOGITS_A_VOTE * leads, truth) + WEIGHT * worst_case.mean()


def _bounded(differences: torch.Tensor) -> torch.Tensor:
    """Clipped to one vote, with the slope of tanh, so that a word with a full vote can still change its mind."""
    smooth = differences.tanh()
    return smooth + (differences.clamp(-1, 1) - smooth).detach()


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
