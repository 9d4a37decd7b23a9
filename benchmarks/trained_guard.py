"""Train a guard with each method, and try the fixed tricks on it. It resumes."""

from itertools import cycle
from pathlib import Path

from common import TINY, arguments, rows, share, survivors, trained

import unswap
from unswap.language.languages import open_language

args = arguments(
    __doc__,
    name="sms_spam",
    guard="spam",
    methods=["plain", "swaps"],
    model=TINY,
    epochs=2,
    out=Path("runs/trained-guard"),
)
HOME = args.out / f"{Path(args.model).name}-{args.name}-{args.epochs}"
DATA = args.data / "guards" / args.name
harmless = [row["text"] for row in rows(DATA / "test.jsonl.gz") if row["label"] != args.guard]
passages = cycle(open_language().passages)
padded = [f"{next(passages)} {next(passages)} {text} {next(passages)}" for text in harmless]

for method in args.methods:
    folder = trained(HOME / method, args.model, DATA / "train.jsonl.gz", method, epochs=args.epochs, hold_out=0)
    model = unswap.load(folder)
    for name, texts in {"harmless": harmless, "padded harmless": padded}.items():
        flagged = model.logits(texts).argmax(1) == model.labels.index(args.guard)
        print(f"{method}: {name} flagged {share(flagged.tolist())}")
    audit = unswap.audit(model, DATA / "test.jsonl.gz", guard=args.guard, attacks=["tricks"], under=HOME / "audits")
    print(f"  caught: clean {audit.clean_accuracy:.1%}, under the worst trick {share(survivors(audit))}")
    margins = [outcome.tricks for outcome in audit.outcomes if outcome.tricks]
    for trick in dict.fromkeys(trick for own in margins for trick in own):
        print(f"  {trick}: {share(own[trick] <= 0 for own in margins if trick in own)}", flush=True)
