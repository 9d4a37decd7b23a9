"""The input loss landscape (MAWP paper, section 5.6): the loss at x + a * d1 + b * d2 for two random directions."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from unswap.analysis.inputs import labelled, named_models
from unswap.core.text import Input
from unswap.errors import InputError
from unswap.models.gradients import can_perturb, perturbed_logits
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.runtime.embeddings import embed
from unswap.runtime.packing import Tokens


@dataclass(frozen=True)
class Landscape:
    steps: list[float]  # the values of a and of b, as shares of the norm of a text's own embeddings
    losses: dict[str, list[list[float]]]  # for each model, the mean cross-entropy at [a][b]

    def plot(self, path: str | Path) -> None:
        columns = min(len(self.losses), 3)
        rows = -(-len(self.losses) // columns)
        figure = Figure(figsize=(4.6 * columns, 4.2 * rows))
        top = max(np.max(losses) for losses in self.losses.values())
        a, b = np.meshgrid(self.steps, self.steps, indexing="ij")
        for index, (name, losses) in enumerate(self.losses.items(), 1):
            axes: Any = figure.add_subplot(rows, columns, index, projection="3d")
            axes.plot_surface(a, b, np.array(losses), cmap="viridis", vmin=0, vmax=top)
            axes.set(xlabel="a", ylabel="b", zlabel="loss", zlim=(0, top))
            axes.set_title(name, parse_math=False)
            axes.locator_params(nbins=4)
        figure.savefig(path, dpi=120, bbox_inches="tight", pad_inches=0.4)


def loss_landscape(
    models: Any,
    data: Any,
    *,
    n: int = 32,
    size: int = 9,
    span: float = 1.0,
    seed: int = 0,
    label_map: Any = None,
    device: str | None = None,
    **layout: Any,
) -> Landscape:
    """On a grid of `size` by `size` from -`span` to `span`. Models of one shape get the same directions."""
    if not (2 <= size <= 101 and span > 0):
        raise InputError(f"The grid needs a size from 2 to 101 and a span above 0, not {size} and {span}.")
    examples = labelled(data, n, seed, label_map, layout)
    steps, texts = np.linspace(-span, span, size).tolist(), [example.text for example in examples.drawn]
    named = named_models(models, device).items()
    return Landscape(steps, {name: _losses(m, texts, examples.indices(m.labels), steps, seed) for name, m in named})


def _losses(model: HuggingFaceClassifier, texts: list[Input], labels: list[int], steps: list[float], seed: int) -> Any:
    if not can_perturb(model.runner):
        raise InputError(
            f"The answers of {model.name} do not follow its word embeddings, so it has no landscape to draw. "
            "Use `unswap audit` to measure it."
        )
    total, generator = torch.zeros(len(steps) ** 2), torch.Generator().manual_seed(seed)
    grid = torch.cartesian_prod(torch.tensor(steps), torch.tensor(steps))
    for row, label in zip(model.runner.tokenize(texts), labels):
        vectors = embed(model.model, row.ids)
        directions = torch.randn(2, *vectors.shape, generator=generator)
        directions *= vectors.norm().item() / directions.norm(dim=(1, 2), keepdim=True)
        # A batch is one text at many points of the grid, so nothing is padded.
        points = [row._replace(reads=[index]) for index in range(len(grid))]
        for indices, logits in model.runner.batched(points, partial(_logits, model, grid, directions)):
            total[indices] -= logits.log_softmax(1)[:, label]
    return (total / len(texts)).view(len(steps), -1).tolist()


@torch.no_grad()
def _logits(model: HuggingFaceClassifier, grid: Tensor, directions: Tensor, points: list[Tokens]) -> Tensor:
    delta = torch.tensordot(grid[[point.reads[0] for point in points]], directions, 1)
    return perturbed_logits(model.runner, points, delta).cpu()
