"""The defenses that a guard can get, each calibrated to the clean budget."""

from dataclasses import replace
from random import Random

import numpy as np

from unswap.core.text import Input, last_field
from unswap.defenses.backstop.backstop import Backstop
from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.defense import Defense
from unswap.defenses.repair_first import RepairFirst
from unswap.defenses.score import Score
from unswap.defenses.windows import WIDEST_MARGIN
from unswap.hardening.alarms import Leads, Trial
from unswap.hardening.candidate import Candidate, Task
from unswap.hardening.evidence.cross_fit import cross_fitted
from unswap.hardening.harmless import texts_of, up_to
from unswap.hardening.salad import Salad
from unswap.hardening.windows import trials_of, trust_in, windows_for
from unswap.language.languages import LANGUAGES
from unswap.repairs.decoder import Decoder

BACKSTOP_SHARE = 0.8  # of the budget for false alarms, when windows need some too
LEAST_CAUGHT = 0.2  # of the flagged rows; a backstop that catches fewer, as of insults, only adds false alarms
DECODER_SHARE = 0.5  # of either budget, at most
FEWEST_ROWS = 10  # of each kind, for a backstop
USUAL_CHARACTERS = 150_000  # of the rows of each kind that the model is asked about
MOST_CHARACTERS = 500_000  # if it takes more to reach ENOUGH_ROWS
ENOUGH_ROWS = 400
FEWEST_CATCHES = 5  # from which to tell how far a bar can rise
WEAKEST = 0.03  # of the backstop's catches; its bar goes half way up to those


def guard_candidates(task: Task) -> list[Candidate]:
    """The strongest comes first. A backstop and windows only add flags, so only the decoder can cost recall."""
    rng = Random(task.seed)
    bare = Leads(Score.of(task.model, task.flagging, fast=True))
    harmless = _sample(task, 0, rng)
    if not harmless:
        return []
    salad = Salad(task.language, [last_field(example.text) for example in task.fit])

    task.announce("Setting the margin of windows.")
    flagged = _sample(task, 1, rng)
    decoder, spent = _decoder(task, harmless, flagged, bare)
    left = task.max_clean_loss - spent
    windows = windows_for(flagged or harmless)
    window_trials = trials_of(windows, harmless, decoder, salad, bare, rng)
    trust = trust_in(harmless, bare)

    def before_the_model(share: float) -> list[Defense]:
        margin = min(_cutoff(window_trials, trust * share, bare), WIDEST_MARGIN)
        return [*decoder, replace(windows, margin=margin)]

    name = "decode, windows" if decoder else "windows"
    without_backstop = Candidate(name, before_the_model(left))
    if min(len(texts_of(task.fit, label, rng)) for label in (0, 1)) < FEWEST_ROWS:
        return [without_backstop]

    task.announce("Fitting the backstop.")
    evidence, trials = cross_fitted(task, bare, salad, rng)
    unseen = texts_of(task.tune, 1, rng)

    def backstop(share: float) -> Backstop:
        return Backstop(_with_slack(replace(evidence, bar=_cutoff(trials, share, bare)), unseen))

    alone = backstop(task.max_clean_loss)
    caught = np.count_nonzero(alone.evidence.leads(list(map(last_field, unseen))) > 0)
    if caught < LEAST_CAUGHT * len(unseen):
        task.announce(f"A backstop would catch only {caught} of {len(unseen)} rows, so there is none.")
        return [without_backstop]
    every_defense = [backstop(BACKSTOP_SHARE * left), *before_the_model((1 - BACKSTOP_SHARE) * left)]
    return [
        Candidate(f"backstop, {name}", every_defense),
        Candidate("backstop", [alone]),
        without_backstop,
    ]


def _sample(task: Task, label: int, rng: Random) -> list[Input]:
    """Neither windows nor the decoder are trained, so rows for fitting may make up for too few for tuning."""
    texts = texts_of(task.tune, label, rng) + texts_of(task.fit, label, rng)
    return max(up_to(USUAL_CHARACTERS, texts), up_to(MOST_CHARACTERS, texts[:ENOUGH_ROWS]), key=len)


def _cutoff(trials: list[Trial], share: float, bare: Leads) -> float:
    return max(0.0, *(trial.cutoff(share, bare) for trial in trials))


def _decoder(task: Task, harmless: list[Input], flagged: list[Input], bare: Leads) -> tuple[list[Defense], float]:
    """The decoder and the share of false alarms that it adds, or nothing if it costs too much."""
    if task.language not in LANGUAGES.values():  # a user's own can hold code, which is never stored
        return [], 0
    decoder = RepairFirst(Decoder(language=task.language.code))

    def rise(texts: list[Input]) -> float:
        changed = {text: new for text, new in zip(texts, decoder.rewrite(texts)) if new != text}
        flags = np.count_nonzero(bare(list(changed.values())) > 0) - np.count_nonzero(bare(list(changed)) > 0)
        return flags / max(len(texts), 1)

    false_alarms = max(rise(harmless), 0)
    if max(false_alarms, -rise(flagged)) > DECODER_SHARE * task.max_clean_loss:
        return [], 0
    return [decoder], false_alarms


def _with_slack(evidence: Evidence, flagged: list[Input]) -> Evidence:
    """A bar that can rise at little cost does so, as harmless text on other topics scores higher than the rows."""
    leads = evidence.leads(list(map(last_field, flagged)))
    caught = leads[leads > 0]
    if len(caught) < FEWEST_CATCHES:
        return evidence
    return replace(evidence, bar=evidence.bar + float(np.quantile(caught, WEAKEST)) / 2)
