"""Try to fool the default suite by scaling a model's logits or adding noise, and hold it against each attack alone."""

from pathlib import Path

import numpy as np
from common import TEST_FILES, arguments

import unswap
from unswap.attacks import ATTACKS
from unswap.core.outcome import AGAINST_DEFENSES

args = arguments(__doc__, model="runs/mawp/all-MiniLM-L6-v2-0/sst2-6815x1/plain", n=100, seed=0, noise=1.0)
model, data, rng = unswap.load(args.model), Path(args.data, TEST_FILES["sst2"]), np.random.default_rng(0)


class Disguised:
    """The same model with its logits changed. Scores are cached before the disguise, only to save time."""

    def __init__(self, disguise):
        self.disguise = disguise

    def __getattr__(self, name):
        return getattr(model, name)

    def logits(self, texts, known={}):  # noqa: B006
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(missing, model.fast_logits(missing)))
        return self.disguise(np.array([known[text] for text in texts]))

    fast_logits = logits


disguises = {
    "as it is": lambda logits: logits,
    "logits times 100": lambda logits: 100 * logits,
    f"noise of deviation {args.noise}": lambda logits: logits + rng.normal(0, args.noise, logits.shape),
}
for name, disguise in disguises.items():
    audit = unswap.audit(Disguised(disguise), data, n=args.n, seed=args.seed)
    fired = [check["name"] for check in audit.summary["checks"] if check["fired"]]
    print(f"{name}: robust accuracy {audit.robust_accuracy:.1%}; fired: {', '.join(fired) or 'none'}", flush=True)
    if name == "as it is":
        broken = {win.row for win in audit.wins}
names = [name for name in ATTACKS if name not in AGAINST_DEFENSES]
alone = unswap.audit(Disguised(disguises["as it is"]), data, n=args.n, seed=args.seed, attacks=names)
print("wins alone:", {name: own["broken"] for name, own in alone.summary["attacks"].items()})
print(f"the suite broke {len(broken)}, and missed {len({win.row for win in alone.wins} - broken)} of those")
