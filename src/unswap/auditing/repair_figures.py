"""Mask-Defense's own measures: a repair applied once to attacks that were made against the bare model."""

from collections.abc import Sequence
from random import Random
from statistics import fmean
from typing import Any

from unswap.attacks.arena import Arena
from unswap.auditing.trial import predict
from unswap.lexicon.read import load_lexicon
from unswap.lexicon.words import STOP_WORDS, plain
from unswap.outcome import Outcome
from unswap.records.figures import interval, worst_cases
from unswap.repairs.defended import Defended
from unswap.text import Input, Text, last_field, match_case


def replay(defended: Defended, bare: Sequence[Outcome], arena: Arena) -> list[dict[str, Any]]:
    """A record for each win against the bare model, and for each clean text that it got right (attack: None)."""
    cases: list[tuple[Outcome, str | None, Input]] = [
        (o, None, o.input) for o in worst_cases(bare) if o.predicted == o.label
    ]
    wins = sorted((o for o in bare if o.outcome == "broken"), key=lambda outcome: (outcome.row, outcome.attack))
    cases += [(outcome, outcome.attack, outcome.adversarial_input) for outcome in wins]
    records = []
    for start in range(0, len(cases), 256):
        block = cases[start : start + 256]
        texts = [text for _, _, text in block]
        repaired = defended.repaired(texts)
        before, after = (arena.embed(list(map(last_field, side))) for side in (texts, repaired))
        controls = [_randomly_swapped(text, arena.seed) for text in texts]
        answers = zip(*(predict(defended.inner, side) for side in (repaired, controls)))
        for (outcome, attack, _), text, similarity, both in zip(block, repaired, (before * after).sum(1), answers):
            correct, control = (not isinstance(a, str) and defended.labels[a.argmax()] == outcome.label for a in both)
            records.append(
                {
                    "row": outcome.row,
                    "attack": attack,
                    "repaired_text": last_field(text),
                    "correct": correct,
                    "control_correct": control,
                    "similarity": float(similarity),
                }
            )
    return records


def repair_figures(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    attacked = [record for record in records if record["attack"]]
    names = dict.fromkeys(record["attack"] for record in attacked)
    return {
        "clean": _share([record for record in records if not record["attack"]]),
        "attacked": _share(attacked),
        "attacks": {name: _share([record for record in attacked if record["attack"] == name]) for name in names},
    }


def _share(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    means = {
        name: fmean(record[key] for record in records) if records else None
        for name, key in (("correct", "correct"), ("control", "control_correct"), ("similarity", "similarity"))
    }
    return {"texts": len(records), "interval": interval(sum(r["correct"] for r in records), len(records)), **means}


def _randomly_swapped(value: Input, seed: int) -> Input:
    """The control that a repair must beat: three words changed to synonyms, with no thought at all."""
    text, rng, lexicon = Text.parse(value), Random(f"{seed} {value!a}"), load_lexicon()
    known = [
        at for at in range(len(text)) if text.original(at) in lexicon and plain(text.original(at)) not in STOP_WORDS
    ]
    positions = rng.sample(known, min(3, len(known)))
    near = lexicon.neighbors([text.original(position) for position in positions])
    swaps = [(at, match_case(rng.choice(words[:5])[0], text.original(at))) for at, words in zip(positions, near)]
    return text.with_swaps(swaps).input
