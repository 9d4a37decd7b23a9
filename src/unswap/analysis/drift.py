"""Feature drift (MAWP paper, section 5.7): how far each layer's features move on a text pushed near the boundary."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from torch import Tensor

from unswap.analysis.features import layer_features
from unswap.analysis.inputs import labelled_sample, named_models
from unswap.analysis.output import DOTS_AN_INCH, check_picture_path, save_analysis
from unswap.attacks import TextFooler
from unswap.core import engine
from unswap.core.decision import decide
from unswap.core.engine import Request, Search
from unswap.core.goal import Misclassify
from unswap.core.text import Input
from unswap.data.examples import Examples
from unswap.errors import InputError
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.load import load_lexicon
from unswap.search.attack import run_attack
from unswap.search.attacked_text import AttackedText
from unswap.search.context import AttackContext
from unswap.search.state import SearchState
from unswap.threats.threat import THREATS


@dataclass(frozen=True)
class Drift:
    distances: dict[str, list[float]]  # for each model, equation 9 at the embeddings, at each layer and at the logits
    examples: dict[str, int]  # for each model, how many texts that is the mean of
    reference: str | None  # the model that the examples were made against, if they are shared

    def plot(self, path: str | Path) -> None:
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.add_subplot()
        lines = [axes.plot(distances, marker="o", markersize=4)[0] for distances in self.distances.values()]
        axes.set(xlabel="layer (0: embeddings, last: logits)", ylabel="relative distance", ylim=(0, None))
        axes.set_title(f"Examples made against {self.reference or 'each model'}", parse_math=False)
        axes.locator_params(axis="x", integer=True)
        for label in axes.legend(lines, list(self.distances)).get_texts():
            label.set_parse_math(False)
        figure.savefig(path, dpi=DOTS_AN_INCH)


def feature_drift(
    models: Any,
    data: Any,
    *,
    out: str | Path | None = None,
    reference: Any = None,
    n: int = 100,
    max_changed: float = 0.2,
    seed: int = 0,
    language: str | Language = DEFAULT_LANGUAGE,
    label_map: Any = None,
    device: str | None = None,
    **layout: Any,
) -> Drift:
    """Measure how far each layer's features move when constrained TextFooler pushes a text near the boundary.

    Args:
        models: One Hugging Face classifier, a list of them, or a mapping from the names to show to them.
        data: Labelled texts, as for `unswap.audit`.
        out: Where to save the picture: a .png, .svg or .pdf file. Its numbers go beside it, with .json added.
        reference: A model to make the examples against. By default each model gets its own.
        n: The size of the sample.
        max_changed: The share of a text's words that may change.
        seed: Seeds the sample.
        language: That of the texts.
        label_map: The models' label for each of the file's.
        device: Such as "cpu" or "cuda:1".
        **layout: How to read `data`: the fields of `Layout`.

    Example:
        unswap.feature_drift(["plain/", "hardened/"], "dev.csv").plot("drift.png")
    """
    check_picture_path(out)
    language = open_language(language)
    examples = labelled_sample(data, n, seed, label_map, layout)
    context_for = partial(
        AttackContext,
        threat=replace(THREATS["constrained"], max_changed=max_changed),
        language=language,
        lexicon=load_lexicon(None, language),
        seed=seed,
        device=device,
    )
    reference_name = None
    shared_pairs = None
    if reference is not None:
        ((reference_name, model),) = named_models(reference, device).items()
        shared_pairs = near_boundary(context_for(classifier=model), examples)
    distances = {}
    counts = {}
    for name, model in named_models(models, device).items():
        pairs = shared_pairs or near_boundary(context_for(classifier=model), examples)
        clean = layer_features(model, [text for text, _ in pairs])
        moved = layer_features(model, [near for _, near in pairs])
        distances[name] = list(map(_relative_distance, clean, moved))
        counts[name] = len(pairs)
    drift = Drift(distances, counts, reference_name)
    if out is not None:
        save_analysis(drift, Path(out))
    return drift


def _relative_distance(clean: Tensor, moved: Tensor) -> float:
    """Equation 9, for one layer's features: (texts, width)."""
    distances = (clean - moved).norm(dim=1) / clean.norm(dim=1)
    return float(distances.mean())


def near_boundary(context: AttackContext, examples: Examples) -> list[tuple[Input, Input]]:
    """Each text that the model gets right, with the candidate that came closest to a flip without flipping."""
    model = context.classifier
    attack = TextFooler()

    def search(text: Input, label: int, clean: np.ndarray) -> Search[tuple[Input, Input] | None]:
        goal = Misclassify(label, model.decision)
        state = SearchState(context, AttackedText.of(text, goal, clean, context), attack.name, attack.constraints)
        yield from run_attack(attack, state)
        for near in state.nearest_misses:
            (logits,) = yield Request(model.logits, [near.input])
            if goal.margin(logits) < 0:
                return text, near.input
        return None

    texts = [example.text for example in examples.drawn]
    searches = [
        search(text, label, clean)
        for text, label, clean in zip(texts, examples.indices(model.labels), model.logits(texts))
        if decide(model.decision, clean) == label
    ]
    pairs = sorted(filter(None, engine.run(searches)))
    if not pairs:
        raise InputError("No text was both classified correctly and editable. Check the labels, or raise -n.")
    return pairs
