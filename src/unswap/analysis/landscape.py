"""The input loss landscape (MAWP paper, section 5.6): the loss at x + a * d1 + b * d2 for two random directions."""

from dataclasses import dataclass
from functools import partial
from math import ceil, inf
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from unswap.analysis.inputs import labelled_sample, named_models
from unswap.analysis.output import DOTS_AN_INCH, check_picture_path, save_analysis
from unswap.core.text import Input
from unswap.errors import InputError
from unswap.models.gradients import can_perturb, perturbed_logits
from unswap.models.huggingface import HuggingFaceClassifier
from unswap.runtime.embeddings import embed
from unswap.runtime.packing import Tokens

LARGEST_GRID = 101
PLOTS_A_ROW = 3


@dataclass(frozen=True)
class Landscape:
    steps: list[float]  # the values of a and of b, as shares of the norm of a text's own embeddings
    losses: dict[str, list[list[float]]]  # for each model, the mean cross-entropy at [a][b]

    def plot(self, path: str | Path) -> None:
        columns = min(len(self.losses), PLOTS_A_ROW)
        rows = ceil(len(self.losses) / columns)
        figure = Figure(figsize=(4.6 * columns, 4.2 * rows))
        top = max(np.max(losses) for losses in self.losses.values())
        a, b = np.meshgrid(self.steps, self.steps, indexing="ij")
        for index, (name, losses) in enumerate(self.losses.items(), 1):
            axes: Any = figure.add_subplot(rows, columns, index, projection="3d")
            axes.plot_surface(a, b, np.array(losses), cmap="viridis", vmin=0, vmax=top)
            axes.set(xlabel="a", ylabel="b", zlabel="loss", zlim=(0, top))
            axes.set_title(name, parse_math=False)
            axes.locator_params(nbins=4)
        figure.savefig(path, dpi=DOTS_AN_INCH, bbox_inches="tight", pad_inches=0.4)


def loss_landscape(
    models: Any,
    data: Any,
    *,
    out: str | Path | None = None,
    n: int = 32,
    size: int = 9,
    span: float = 1.0,
    seed: int = 0,
    label_map: Any = None,
    device: str | None = None,
    **layout: Any,
) -> Landscape:
    """Measure the loss around each text's word embeddings, along two random directions. Flatter is steadier.

    Args:
        models: One Hugging Face classifier, a list of them, or a mapping from the names to show to them.
        data: Labelled texts, as for `unswap.audit`.
        out: Where to save the picture: a .png, .svg or .pdf file. Its numbers go beside it, with .json added.
        n: The size of the sample.
        size: Grid points along each direction.
        span: How far the grid reaches each way, as a share of the norm of a text's embeddings.
        seed: Seeds the sample and the directions. Models of one shape get the same directions.
        label_map: The models' label for each of the file's.
        device: Such as "cpu" or "cuda:1".
        **layout: How to read `data`: the fields of `Layout`.

    Example:
        landscape = unswap.loss_landscape(["plain/", "hardened/"], "dev.csv", out="landscape.png")
        landscape.losses["hardened"]
    """
    check_picture_path(out)
    if not 2 <= size <= LARGEST_GRID:
        raise InputError(f"--size must be from 2 to {LARGEST_GRID}, not {size}.")
    if not 0 < span < inf:
        raise InputError(f"--span must be a number above 0, not {span}.")
    examples = labelled_sample(data, n, seed, label_map, layout)
    texts = [example.text for example in examples.drawn]
    steps = np.linspace(-span, span, size).tolist()
    losses = {}
    for name, model in named_models(models, device).items():
        losses[name] = _losses(model, texts, examples.indices(model.labels), steps, seed)
    landscape = Landscape(steps, losses)
    if out is not None:
        save_analysis(landscape, Path(out))
    return landscape


def _losses(
    model: HuggingFaceClassifier, texts: list[Input], labels: list[int], steps: list[float], seed: int
) -> list[list[float]]:
    if not can_perturb(model.runner):
        raise InputError(
            f"The answers of {model.name} do not follow its word embeddings, so it has no landscape to draw. "
            "Use `unswap audit` to measure it."
        )
    generator = torch.Generator().manual_seed(seed)
    grid = torch.cartesian_prod(torch.tensor(steps), torch.tensor(steps))
    total = torch.zeros(len(grid))
    for row, label in zip(model.runner.tokenize(texts), labels):
        vectors = embed(model.model, row.ids)
        directions = torch.randn(2, *vectors.shape, generator=generator)
        directions *= vectors.norm().item() / directions.norm(dim=(1, 2), keepdim=True)
        # A batch is one text at many points of the grid, so nothing is padded. `reads` carries the point's index.
        points = [row._replace(reads=[index]) for index in range(len(grid))]
        for indices, logits in model.runner.batched(points, partial(_logits, model, grid, directions)):
            total[indices] -= logits.log_softmax(1)[:, label]
    return (total / len(texts)).view(len(steps), -1).tolist()


@torch.no_grad()
def _logits(model: HuggingFaceClassifier, grid: Tensor, directions: Tensor, points: list[Tokens]) -> Tensor:
    indices = [point.reads[0] for point in points]
    delta = torch.tensordot(grid[indices], directions, 1)
    return perturbed_logits(model.runner, points, delta).cpu()
