"""Print 100 random wins of the default suite under each threat, to be read for whether they keep their true label."""

from random import Random

from common import DISTILBERT, TEST_FILES, arguments

import unswap

args = arguments(__doc__, threats=["natural:200"], seed=0)
for threat, n in (entry.split(":") for entry in args.threats):
    audit = unswap.audit(
        DISTILBERT, args.data / TEST_FILES["sst2"], threat=threat, n=int(n), seed=args.seed, under="runs/wins"
    )
    print(f"{threat}: robust accuracy {audit.robust_accuracy:.1%}, {len(audit.wins)} wins")
    wins = list(audit.wins)
    Random(0).shuffle(wins)
    for win in wins[:100]:
        print(win.row, win.label, win.adversarial_text, *(f"[{edit.old} > {edit.new}]" for edit in win.edits))
