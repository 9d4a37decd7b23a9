"""`unswap.audit`: from a model and data to a finished run."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from unswap import cluster
from unswap.attacks import BAE, BertAttack
from unswap.attacks.arena import Arena
from unswap.attacks.attack import Attack
from unswap.auditing import items
from unswap.auditing.checks import noise_of
from unswap.auditing.run import Progress, Run
from unswap.auditing.spread import Recipe
from unswap.auditing.suite import Suite, plan
from unswap.classifier import Classifier
from unswap.data.columns import as_text
from unswap.data.labels import index_of
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.errors import InputError, choose
from unswap.lexicon.lexicon import Lexicon
from unswap.lexicon.read import load_lexicon
from unswap.lexicon.wordnet import wordnet
from unswap.models.averaged import Averaged
from unswap.models.load import load
from unswap.models.masked_lm import DEFAULT_MASKED_LM
from unswap.models.similarity import DEFAULT_ENCODER
from unswap.ray_start import LOCAL
from unswap.records import run_folder
from unswap.records.gate import check_comparable
from unswap.records.result import Audit
from unswap.repairs import open_repair
from unswap.repairs.defended import Defended
from unswap.repairs.repair import Repair
from unswap.text import WORD
from unswap.threat import THREATS, Threat

SAMPLE = 200


def audit(
    model: Any,
    data: Any,
    *,
    attacks: Sequence[str | Attack] | str | None = None,
    threat: str | Threat = "natural",
    max_changed: float | None = None,
    protect: Iterable[str] = (),
    repair: str | Path | Repair | None = None,
    target: Any = None,
    only_label: Any = None,
    n: int | None = SAMPLE,
    seed: int = 0,
    lexicon: str | Path | Lexicon | None = None,
    labels: Sequence[Any] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    precision: str = "auto",
    device: str | None = None,
    encoder: str = DEFAULT_ENCODER,
    masked_lm: str = DEFAULT_MASKED_LM,
    out: str | Path | None = None,
    under: str | Path | None = None,
    baseline: Audit | None = None,
    ray: str | bool | None = None,
    workers: int | None = None,
    command: str | None = None,
    progress: Progress = lambda *_: None,
    announce: Callable[[str], None] = lambda _: None,
    **layout: Any,
) -> Audit:
    """Attack `model` on a seeded sample of `n` rows of `data` (all if None), and report what survives.

    `model` is anything that `unswap.load` takes, and `layout` the fields of `Layout`, such as `text_column`.
    The run is stored in `out`, or in a folder in `under` that is named after its settings; the same call resumes it.
    A run that could not be compared with `baseline` is refused before it starts.
    `ray` is a Ray cluster's address, or True for a local one. Each of its `workers` loads the model for itself.
    """
    table = data if isinstance(data, Table) else read_table(data, Layout(**layout))
    threat = _threat(threat, max_changed, protect)
    repair = open_repair(repair, masked_lm, precision=precision, device=device) if repair else None
    if ray and isinstance(model, Classifier):
        raise InputError(
            "Ray's workers load the model themselves. Give its name or folder, and any repair as `repair`."
        )
    suite = plan(attacks, defended=bool(repair) or isinstance(model, Defended))
    words = load_lexicon(lexicon)

    loading = {"labels": labels, "precision": precision, "device": device, **_clues(table)}
    bare = load(model, **loading)
    if isinstance(bare, Defended):
        if repair:
            raise InputError("This model is defended already. Leave out the repair.")
        repair, bare, suite = bare.repair, bare.inner, plan(attacks, defended=True)
    goal = None if target is None else index_of(target, bare.labels)
    classes = (set(range(len(bare.labels))) if only_label is None else {index_of(only_label, bare.labels)}) - {goal}
    if not classes:
        raise InputError("--target and --only-label name the same label, which leaves nothing to attack.")
    examples = items.draw(table, bare, classes, n, seed, label_map)
    announce(str(examples))
    noise = noise_of(bare, [example.text for example in examples.drawn])
    bare = Averaged(bare, noise) if noise else bare
    classifier: Classifier = Defended(bare, repair) if repair else bare
    rules: dict[str, Any] = {"threat": threat, "target": goal, "seed": seed, "precision": precision, "device": device}
    rules |= {"encoder_name": encoder, "masked_lm_name": masked_lm}
    arena = Arena(classifier=classifier, lexicon=words, **rules)
    described = _warm(arena, suite)

    clock = time.perf_counter()
    chosen, clean = items.label(examples, bare, classes)
    settings = {"format": run_folder.FORMAT, "repair": None, "random": False, **described}
    settings |= {
        "revision": described["revision"] or _digest([str(answer) for answer in clean.values()] * (not noise)),
        "labels": list(bare.labels),
        "data_hash": examples.digest(),
        "label_hash": _digest([(item.row, item.label) for item in chosen]),
        "threat": threat.name,
        "threat_limits": asdict(threat) | {"protected": sorted(threat.protected)},
        "suite": suite.name,
        "attack_names": [attack.name for attack in suite.attacks],
        "attack_hash": _digest(list(map(repr, suite.attacks))),
        "target": None if goal is None else bare.labels[goal],
        "lexicon": words.name,
        "encoder": encoder,
        "masked_lm": masked_lm,
        "seed": seed,
    }
    if baseline:
        check_comparable(baseline.summary, json.loads(json.dumps(settings)))
    notes: dict[str, Any] = {"data": table.name, "columns": str(table.columns), "labelled": bool(table.columns.label)}
    spelling = {example.row: example.label for example in examples.drawn}
    notes["label_spellings"] = {bare.labels[item.label]: spelling[item.row] for item in chosen if spelling[item.row]}
    facts = {"unlabelled_rows": examples.unlabelled, "command": command, "seconds": time.perf_counter() - clock}
    if under and not out:
        out = Path(under, re.sub(r"[^\w.-]", "-", Path(described["model"]).name) + "-" + _digest(settings)[:8])
    recipe = Recipe(model, loading, noise, described["revision"], repair, lexicon, rules)
    with cluster.workers(LOCAL if ray is True else ray or None, recipe, count=workers, device=device) as pool:
        run = Run(arena, suite, chosen, clean, settings, notes | facts, progress, pool)
        return run.execute(Path(out) if out else None)


def _threat(threat: str | Threat, max_changed: float | None, protect: Iterable[str]) -> Threat:
    threat = choose("threat", threat, THREATS) if isinstance(threat, str) else threat
    words = WORD.findall(protect if isinstance(protect, str) else " ".join(protect))
    cap = threat.max_changed if max_changed is None else max_changed
    return replace(threat, max_changed=cap, protected=threat.protected | set(words))


def _clues(table: Table) -> dict[str, Any]:
    """What a plain function's labels can be learnt from."""
    hints = {as_text(row.get(table.columns.label or "")).strip() for row in table.sample} - {""}
    return {"sample": [table.columns.input(row) for row in table.sample[:32]], "hints": sorted(hints)}


def _warm(arena: Arena, suite: Suite) -> dict[str, Any]:
    """Load all that the run needs, so that a missing model stops it now and loading is not timed."""
    wordnet()
    limits = [attack.limits for attack in suite.attacks]
    compares = arena.threat.similarity or any(own.similarity or own.final_similarity for own in limits)
    if compares or isinstance(arena.classifier, Defended):
        arena.embed(["ready"])
    if any(isinstance(attack, BAE | BertAttack) for attack in suite.attacks):
        arena.masked_lm.runner.precision  # noqa: B018
    return asdict(arena.classifier.describe())


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
