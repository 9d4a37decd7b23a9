"""Stock TextFooler and PWWS on fine-tuned BERT-base victims, and `guided` against TextFooler under the same threat.

They run in fp32, so that every query is a full pass. The runs stay in --out, and resume if interrupted.
"""

import resource
from pathlib import Path

import numpy as np
from common import TEST_FILES, arguments, share

import unswap
from unswap.attacks.guided import GRADIENT_PASSES

args = arguments(
    __doc__,
    victims=None,
    sets=["sst2:200", "ag_news:200", "yelp:200"],
    attacks=["textfooler", "pwws", "guided"],
    threat="stock",
    out=Path("runs/attack-strength"),
)


def costs(audit):
    attacked = [outcome for outcome in audit.outcomes if outcome.outcome != "wrong"]
    passes = np.array([outcome.queries + GRADIENT_PASSES * outcome.gradients for outcome in attacked])
    return passes, np.array([outcome.outcome == "broken" for outcome in attacked])


def compare(textfooler, guided):
    """`guided` does not look at its budget, so stopping it at b passes a text gives its result for any b."""
    (their_passes, their_wins), (passes, wins) = costs(textfooler), costs(guided)
    curve = [(np.minimum(passes, b).mean(), (wins & (passes <= b)).sum()) for b in np.unique(passes)]
    cost, goal = their_passes.mean(), their_wins.sum()
    matched = next((f"with {mean / cost:.0%} of its passes" for mean, won in curve if won >= goal), "never")
    left = len(wins) - max(won for mean, won in curve if mean <= cost)
    quarter = max((won for mean, won in curve if mean <= cost / 4), default=0)
    print(f"  guided matches TextFooler's {goal} wins {matched}, and has {quarter} at a quarter;", end=" ")
    print(f"within its cost it leaves {left} survivors against {len(wins) - goal}", flush=True)


for entry in args.sets:
    name, n = entry.split(":")
    model, audits = unswap.load(args.victims / name, precision="fp32"), {}
    for attack in args.attacks:
        out = args.out / f"{name}-{args.threat}-{attack}-{n}"
        audit = unswap.audit(
            model,
            args.data / TEST_FILES[name],
            attacks=[attack],
            threat=args.threat,
            n=int(n),
            precision="fp32",
            out=out,
        )
        # As in the public figures, a text with nothing to edit counts as a failed attack here.
        left = share(outcome.outcome in ("survived", "untested") for outcome in audit.outcomes)
        print(f"{name} {attack}: accuracy under attack {left}, {costs(audit)[0].mean():.0f} passes,", end=" ")
        print(f"{audit.summary['seconds']:.0f} s", flush=True)
        audits[attack] = audit
    if {"textfooler", "guided"} <= audits.keys():
        compare(audits["textfooler"], audits["guided"])
print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
