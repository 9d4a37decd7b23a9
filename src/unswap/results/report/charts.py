"""Curves of accuracy against an attacker's budget or a guard's cut-off, as SVG paths."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil, log10

from unswap.core.decision import log_odds_of

Curve = list[list[float]]  # [budget, accuracy], by rising budget

BOX = 100  # the width and height that the paths fill; y runs downward
CUTOFF_TICKS = (0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
MOST_STEPS = 8  # between the ticks of a linear axis
BOUNDS_STEPS = 4


@dataclass(frozen=True)
class Chart:
    title: str
    axis: str
    paths: dict[str, str]  # by the name in the legend
    ticks: dict[str, float]  # each label's x
    marker: float | None = None  # the x of an upright line


def step_chart(title: str, axis: str, curves: dict[str, Curve], *, logarithmic: bool) -> Chart:
    highest = max(int(budget) for curve in curves.values() for budget, _ in curve)
    if logarithmic:
        digits = len(str(highest))
        ticks = [10**power for power in range(digits + 1)]
    else:
        step = highest // MOST_STEPS + 1
        ticks = list(range(0, highest + step + 1, step))

    def x_of(budget: float) -> float:
        share = log10(max(budget, 1)) / log10(ticks[-1]) if logarithmic else budget / ticks[-1]
        return round(BOX * share, 2)

    paths = {name: _path(curve, x_of) for name, curve in curves.items()}
    return Chart(title, axis, paths, {f"{tick:,}": x_of(tick) for tick in ticks})


def bounds_chart(title: str, axis: str, curves: dict[str, Curve]) -> Chart:
    """The axis ends where the curves do, as a lower bound says nothing beyond its last budget."""
    highest = max(int(budget) for curve in curves.values() for budget, _ in curve)

    def x_of(budget: float) -> float:
        return round(BOX * budget / highest, 2)

    paths = {name: _path(curve, x_of) for name, curve in curves.items()}
    ticks = range(0, highest + 1, ceil(highest / BOUNDS_STEPS))
    return Chart(title, axis, paths, {f"{tick:,}": x_of(tick) for tick in ticks})


def cutoff_chart(curves: dict[str, Curve], deployed: float) -> Chart:
    """Shares against the cut-off, on an axis of log-odds, as the useful cut-offs crowd near 0 and 1."""
    widest = max(abs(log_odds_of(cutoff)) for curve in curves.values() for cutoff, _ in curve)

    def x_of(cutoff: float) -> float:
        return round(BOX * (1 + log_odds_of(cutoff) / widest) / 2, 2)

    paths = {name: "M" + "L".join(f"{x_of(x)},{_y_of(y)}" for x, y in curve) for name, curve in curves.items()}
    ticks = {f"{tick:g}": x_of(tick) for tick in CUTOFF_TICKS}
    return Chart("What another cut-off would do", "cut-off", paths, ticks, x_of(deployed))


def _path(curve: Curve, x_of: Callable[[float], float]) -> str:
    _, first_accuracy = curve[0]
    steps = [f"H{x_of(budget)}V{_y_of(accuracy)}" for budget, accuracy in curve]
    return f"M0,{_y_of(first_accuracy)}{''.join(steps)}H{BOX}"


def _y_of(accuracy: float) -> float:
    return round(BOX * (1 - accuracy), 2)
