"""Feature drift (MAWP paper, section 5.7): how far each layer's features move on a text pushed near the boundary."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from unswap import engine
from unswap.analysis.features import layer_features
from unswap.analysis.subjects import labelled, named_models
from unswap.attacks import TextFooler
from unswap.data.examples import Examples
from unswap.decision import decide
from unswap.engine import Request, Search
from unswap.errors import InputError
from unswap.goal import Misclassify
from unswap.lexicon.read import load_lexicon
from unswap.search.attacked_text import Subject
from unswap.search.context import Arena
from unswap.search.state import Case, SearchOver
from unswap.text import Input, Text
from unswap.threats.threat import THREATS


@dataclass(frozen=True)
class Drift:
    distances: dict[str, list[float]]  # for each model, equation 9 at the embeddings, at each layer and at the logits
    examples: dict[str, int]
    reference: str | None

    def plot(self, path: str | Path) -> None:
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.add_subplot()
        lines = [axes.plot(distances, marker="o", markersize=4)[0] for distances in self.distances.values()]
        axes.set(xlabel="layer (0: embeddings, last: logits)", ylabel="relative distance", ylim=(0, None))
        axes.set_title(f"Examples made against {self.reference or 'each model'}", parse_math=False)
        axes.locator_params(axis="x", integer=True)
        for label in axes.legend(lines, list(self.distances)).get_texts():
            label.set_parse_math(False)
        figure.savefig(path, dpi=120)


def feature_drift(
    models: Any,
    data: Any,
    *,
    reference: Any = None,
    n: int = 100,
    max_changed: float = 0.2,
    seed: int = 0,
    label_map: Any = None,
    device: str | None = None,
    **layout: Any,
) -> Drift:
    """Examples come from constrained TextFooler against `reference`, or against each model if there is none."""
    examples = labelled(data, n, seed, label_map, layout)
    threat = replace(THREATS["constrained"], max_changed=max_changed)
    arena = partial(Arena, threat=threat, lexicon=load_lexicon(), seed=seed, device=device)
    name, shared = None, None
    if reference is not None:
        ((name, model),) = named_models(reference, device).items()
        shared = near_boundary(arena(classifier=model), examples)
    distances, counts = {}, {}
    for own_name, model in named_models(models, device).items():
        pairs = shared or near_boundary(arena(classifier=model), examples)
        clean, moved = (layer_features(model, list(side)) for side in zip(*pairs))
        distances[own_name] = [float(((a - b).norm(dim=1) / a.norm(dim=1)).mean()) for a, b in zip(clean, moved)]
        counts[own_name] = len(pairs)
    return Drift(distances, counts, name)


def near_boundary(arena: Arena, examples: Examples) -> list[tuple[Input, Input]]:
    """Each text that the model gets right, with the candidate that came closest to a flip without flipping."""
    model, attack, texts = arena.classifier, TextFooler(), [example.text for example in examples.drawn]

    def search(text: Input, label: int, logits: np.ndarray) -> Search[tuple[Input, Input] | None]:
        goal = Misclassify(label, model.decision)
        subject = Subject(Text.parse(text), goal, model.reach(text), float(goal.margin(logits)))
        case = Case(arena, subject, attack.name, attack.limits)
        with suppress(SearchOver):
            yield from attack.search(case)
        for _, _, near in case.closest:
            if case.margins((yield Request(model.logits, [near.input])))[0] < 0:
                return text, near.input
        return None

    clean = zip(texts, examples.indices(model.labels), model.logits(texts))
    searches = (search(text, label, z) for text, label, z in clean if decide(model.decision, z) == label)
    pairs = sorted(filter(None, engine.run(searches)))
    if not pairs:
        raise InputError("No text was both classified correctly and editable. Check the labels, or raise -n.")
    return pairs
