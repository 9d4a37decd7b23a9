"""Train on SST-2's sentences with each method, then attack with constrained TextFooler. Finished models are reused."""

from pathlib import Path

from common import arguments, share

import unswap
from unswap.hardening.folder import CHECKPOINTS, RECORD

args = arguments(
    __doc__,
    model="sentence-transformers/all-MiniLM-L6-v2",
    methods=["plain", "freelb++", "mawp-fast"],
    epochs=1,
    learning_rate=1e-4,
    n=872,
    out=Path("runs/training"),
)
validation, audits = args.data / "sst2/validation.jsonl.gz", {}
for method in args.methods:
    folder = args.out / method
    if not (folder / RECORD).exists() or (folder / CHECKPOINTS).exists():
        schedule = {"epochs": args.epochs, "learning_rate": args.learning_rate}
        unswap.train(args.model, args.data / "sst2/sentences.jsonl.gz", folder, method=method, **schedule)
    audit = unswap.audit(folder, validation, attacks=["textfooler"], threat="constrained", n=args.n, under=args.out)
    print(
        f"{method}: clean {audit.clean_accuracy:.1%}, under attack",
        share(o.outcome == "survived" for o in audit.outcomes),
    )
    for other, earlier in audits.items():
        change = unswap.compare(audit, earlier)
        print(
            f"  against {other}: {len(change.lost)} texts gained, {len(change.gained)} lost, p = {change.p_worse:.2g}"
        )
    audits[method] = audit
