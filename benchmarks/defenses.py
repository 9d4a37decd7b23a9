"""Attack each model, bare and through each repair, under `constrained`. It resumes.

--attacks suite is the default suite. A repair always meets `transfer` too. --lexicon gives the attacker other words.
"""

from pathlib import Path

from common import BERT, MINILM, TEST_FILES, WORD_CAPS, arguments, repair_named, share, survivors

import unswap

args = arguments(
    __doc__,
    models=[""],
    name="sst2",
    repairs=["none"],
    attacks=["suite"],
    n=100,
    lexicon="",
    repair_lm=BERT,
    masked_lm=BERT,
    encoder=MINILM,
    out=Path("runs/defenses"),
)
for attack in args.attacks:
    first = None
    for model in args.models:
        for repair in args.repairs:
            audit = unswap.audit(
                model,
                args.data / TEST_FILES[args.name],
                attacks=None if attack == "suite" else attack.split(","),
                threat="constrained",
                max_changed=WORD_CAPS[args.name],
                repair=repair_named(repair, args.repair_lm),
                lexicon=args.lexicon or None,
                masked_lm=args.masked_lm,
                encoder=args.encoder,
                n=args.n,
                under=args.out,
            )
            left = survivors(audit)
            first = first or left
            gained, lost = (sum(a and not b for a, b in zip(*pair)) for pair in ((left, first), (first, left)))
            print(
                f"{attack}, {model}, {repair}: clean {audit.clean_accuracy:.1%}, under attack {share(left)};", end=" "
            )
            print(f"against the first +{gained} -{lost}; {audit.summary['seconds']:.0f} s", flush=True)
            print(
                "   ", *(f"{name} {own['accuracy_under_attack']:.0%}" for name, own in audit.summary["attacks"].items())
            )
