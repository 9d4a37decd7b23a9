"""The tables and figures of the MAWP paper. Models and audits stay in --out, so it resumes.

--parts are any of table1, table2, figure1, figure2 and figure3, or `train` for Table 1's models alone. The default size
fits two cores. With --full, give the paper's vectors as --lexicon, and repeat with --seed 1 and 2 for its three runs.
"""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from common import BERT, MINILM, TEST_FILES, TINY, WORD_CAPS, arguments, kept, rows, share, survivors, trained
from matplotlib.figure import Figure

import unswap
from unswap.training.job.folder import NOT_LEARNT
from unswap.training.methods import METHODS

args = arguments(
    __doc__,
    full={
        "model": BERT,
        "masked_lm": BERT,
        "encoder": MINILM,
        "sets": ["sst2:0:1000", "ag_news:0:1000", "imdb:0:1000"],
        "ascent": 1.0,
        "epochs": 10,
        "learning_rate": 2e-5,
        "max_length": 256,
        "curve_epochs": [1, 2, 5, 10, 15, 20, 30, 40],
        "curve_rows": 0,
    },
    parts=["table1", "table2", "figure1", "figure2", "figure3"],
    model=TINY,
    masked_lm=TINY,
    encoder=TINY,
    sets=["sst2:0:100", "ag_news:6000:30", "imdb:1500:10"],  # name, training rows (0 for all), attacked rows
    methods=["plain", "pgd", "freelb++", "tavat", "infobert", "pgd-awp", "freelb-awp", "mawp"],
    attacks=["textfooler", "bert-attack", "textbugger"],
    threats=["stock", "constrained"],
    ascent=0.25,  # of each method's own; at full strength the small model learns to ignore SST-2's text
    steps=[3, 5, 10, 15],
    epochs=1,
    learning_rate=5e-4,
    max_length=128,
    curve_epochs=[1, 2, 4],
    curve_rows=1000,
    seed=0,
    lexicon="",
    out=Path("runs/mawp"),
)
SETS = {name: (int(size), int(n)) for name, size, n in (entry.split(":") for entry in args.sets)}
HOME = args.out / f"{Path(args.model).name}-{args.seed}"


def model_for(name, method, steps=10, epochs=args.epochs, size=None):
    """The paper gives all of its methods the same number of ascent steps."""
    size = SETS[name][0] if size is None else size
    chosen = METHODS[method]
    if method not in ("plain", "swaps"):
        old = chosen.ascent
        scale = args.ascent
        radius = old.radius and old.radius * scale
        ascent = unswap.InputAscent(alpha=old.alpha * scale, sigma=old.sigma * scale, radius=radius)  # no warm-up
        chosen = replace(chosen, steps=steps, ascent=ascent)
        method = f"{method}-{steps}" if scale == 1 else f"{method}-{steps}-x{scale}"
    data = rows(args.data / name / ("sentences.jsonl.gz" if name == "sst2" and not args.full else "train.jsonl.gz"))
    data = random.Random(0).sample(data, size) if size else data
    schedule = {"epochs": epochs, "learning_rate": args.learning_rate, "max_length": args.max_length, "seed": args.seed}
    folder = HOME / f"{name}-{len(data)}x{epochs}" / method
    failed = folder / NOT_LEARNT  # a method that learns nothing is a result too
    if not failed.exists():
        try:
            return trained(folder, args.model, data, chosen, hold_out=0, **schedule)
        except unswap.RunError:
            if not failed.exists():
                raise
    return failed


def clean(name, folder):
    test = rows(args.data / TEST_FILES[name])[: None if args.full else 2000]

    def right():
        answers = unswap.load(folder).logits([row["text"] for row in test]).argmax(1)
        return (answers == [row["label"] for row in test]).tolist()

    return share(kept(folder.with_name(f"{folder.name}.clean.json"), right))


def attacked(name, model, attack, threat="constrained"):
    return unswap.audit(
        model,
        args.data / TEST_FILES[name],
        attacks=[attack],
        threat=threat,
        max_changed=WORD_CAPS[name] if threat == "constrained" else None,
        n=SETS[name][1],
        lexicon=args.lexicon or None,
        masked_lm=args.masked_lm,
        encoder=args.encoder,
        under=HOME / "audits",
    )


def cell(audit):
    queries = [outcome.queries for outcome in audit.outcomes if outcome.outcome != "wrong"]
    return f"{share(survivors(audit))}, {np.mean(queries):.0f} queries"


def as_textattack_sees(folder):
    """Its score is 1 - p in float32, which is 0 for every candidate once the softmax saturates."""
    model = unswap.load(folder)

    def float32_probabilities(texts):
        logits = torch.from_numpy(model.logits(texts))
        top, at = logits.softmax(1).max(1, keepdim=True)
        rest = logits.scatter(1, at, -torch.inf).softmax(1) * (1 - top)
        return rest.scatter(1, at, top).numpy()

    return unswap.load(float32_probabilities, labels=model.labels)


def train():
    for name in SETS:
        for method in args.methods:
            print(f"{name} {method}: clean {clean(name, model_for(name, method))}", flush=True)


def table1():
    for name in SETS:
        for method in args.methods:
            folder = model_for(name, method)
            print(f"Table 1, {name} {method}: clean {clean(name, folder)}")
            for threat in args.threats:
                for attack in args.attacks:
                    print(f"  {threat} {attack}: {cell(attacked(name, folder, attack, threat))}", flush=True)
            if method == "mawp":
                print(f"  on float32 probabilities: {cell(attacked(name, as_textattack_sees(folder), 'textfooler'))}")


def table2():
    for method in "freelb++", "mawp":
        for steps in args.steps:
            folder = model_for("sst2", method, steps)
            print(f"Table 2, {method}, K={steps}: clean {clean('sst2', folder)}")
            for attack in args.attacks:
                print(f"  {attack}: {cell(attacked('sst2', folder, attack))}", flush=True)


def figure1():
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.add_subplot(
        xlabel="epochs", ylabel="accuracy under constrained TextFooler, %", xticks=args.curve_epochs
    )
    for method in "freelb++", "freelb-awp", "mawp-no-accumulation", "mawp":
        folders = [model_for("sst2", method, epochs=epochs, size=args.curve_rows) for epochs in args.curve_epochs]
        left = [100 * np.mean(survivors(attacked("sst2", folder, "textfooler"))) for folder in folders]
        print(
            f"Figure 1, {method}:",
            *(f"{value:.0f}%" for value in left),
            "clean",
            clean("sst2", folders[-1]),
            flush=True,
        )
        axes.plot(args.curve_epochs, left, marker="o", label=method)
    axes.legend()
    figure.savefig(HOME / "figure1.png", dpi=120)


def figure2():
    models = {f"{m}, K={k}": model_for("sst2", m, k) for m in ("freelb++", "mawp") for k in args.steps if k >= 5}
    found = unswap.loss_landscape(models, args.data / TEST_FILES["sst2"])
    found.plot(HOME / "figure2.png")
    for name, grid in found.losses.items():
        print(f"Figure 2, {name}: mean loss less lowest loss {np.mean(grid) - np.min(grid):.4f}")


def figure3():
    models = {method: model_for("sst2", method) for method in args.methods}
    for part, reference in ("a", model_for("sst2", "plain")), ("b", None):
        found = unswap.feature_drift(models, args.data / TEST_FILES["sst2"], reference=reference, n=SETS["sst2"][1])
        found.plot(HOME / f"figure3{part}.png")
        print(f"Figure 3{part}, last layer:", *(f"{name} {layers[-2]:.3f}" for name, layers in found.distances.items()))


PARTS = {work.__name__: work for work in (train, table1, table2, figure1, figure2, figure3)}
for part in args.parts:
    PARTS[part]()
