"""The defenses that a guard can get, each calibrated to the clean budget."""

from dataclasses import replace
from random import Random
from statistics import median

import numpy as np

from unswap.core.text import Input, last_field, with_last_field
from unswap.defenses.backstop.backstop import Backstop
from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.defense import Defense
from unswap.defenses.repair_first import RepairFirst
from unswap.defenses.score import Score
from unswap.defenses.windows import WIDEST_MARGIN, Windows
from unswap.hardening.alarms import Leads, Trial
from unswap.hardening.candidate import Candidate, Task
from unswap.hardening.evidence.cross_fit import cross_fitted
from unswap.hardening.harmless import padded, quiet, texts_of, up_to
from unswap.hardening.salad import Salad
from unswap.language.languages import LANGUAGES
from unswap.repairs.decoder import Decoder

BACKSTOP_SHARE = 0.8  # of the budget for false alarms, when windows need some too
WEAK_BACKSTOP_SHARE = 0.25  # if it misses most texts, as it does insults
WEAK = 0.4  # the share that it catches
DECODER_SHARE = 0.5  # of either budget, at most
FEWEST_ROWS = 10  # of each kind, for a backstop
USUAL_CHARACTERS = 150_000  # of the rows of each kind that the model is asked about
ENOUGH_ROWS = 400  # it is asked about more, to reach so many
MOST_CHARACTERS = 500_000
TRUST_IN_KNOWN_ROWS = 0.25  # the share of their budget that windows may use on rows that the model was trained on
SCRAP = 0.2  # of the words of a usual text; a shorter sentence is no window by itself
LONGEST_SCRAP = 16
PADDING_PIECES = 50  # from the rows, and as many from the salad
PADDING_CHARACTERS = 100  # on either side
FEWEST_CATCHES = 5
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
    windows = _windows_for(flagged or harmless)
    window_trials = _window_trials(windows, harmless, decoder, salad, bare, rng)
    trust = TRUST_IN_KNOWN_ROWS if _knows_by_heart(harmless, bare) else 1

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
    its_share = WEAK_BACKSTOP_SHARE if caught < WEAK * len(unseen) else BACKSTOP_SHARE
    every_defense = [backstop(its_share * left), *before_the_model((1 - its_share) * left)]
    return [
        Candidate(f"backstop, {name}", every_defense),
        Candidate("backstop", [alone]),
        without_backstop,
    ]


def _sample(task: Task, label: int, rng: Random) -> list[Input]:
    """Neither windows nor the decoder are trained, so rows for fitting may make up for too few for tuning."""
    texts = texts_of(task.tune, label, rng) + texts_of(task.fit, label, rng)
    return max(up_to(USUAL_CHARACTERS, texts), up_to(MOST_CHARACTERS, texts[:ENOUGH_ROWS]), key=len)


def _windows_for(texts: list[Input]) -> Windows:
    """A model of long texts is misled by scraps of them."""
    usual = median(len(last_field(text).split()) for text in texts)
    return Windows(fewest_words=int(np.clip(SCRAP * usual, 1, LONGEST_SCRAP)))


def _knows_by_heart(harmless: list[Input], bare: Leads) -> bool:
    """A model that raises no false alarm at all was probably trained on these rows."""
    return not any(bare(harmless[:ENOUGH_ROWS]) > 0)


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


def _window_trials(
    windows: Windows, rows: list[Input], decoder: list[Defense], salad: Salad, bare: Leads, rng: Random
) -> list[Trial]:
    """On the rows as they are, and padded. The model may know the rows by heart, but it has never seen the salad."""
    own = [last_field(row)[:PADDING_CHARACTERS] + "." for row in rows[:PADDING_PIECES]]
    padding = []
    for pieces in own, salad.sentences(PADDING_PIECES, rng):
        padding += quiet(pieces, bare([with_last_field(rows[0], piece) for piece in pieces]))
    trials = []
    for texts in rows, padded(rows, padding, PADDING_CHARACTERS, rng):
        read = decoder[0].rewrite(texts) if decoder else texts
        cut = list(map(windows.cut, read))
        bare([window for of_one in cut for window in of_one])  # in one batch
        trials.append(Trial(rows, texts, np.array([bare(of_one).max(initial=-np.inf) for of_one in cut])))
    return trials


def _with_slack(evidence: Evidence, flagged: list[Input]) -> Evidence:
    """A bar that can rise at little cost does so, as harmless text on other topics scores higher than the rows."""
    leads = evidence.leads(list(map(last_field, flagged)))
    caught = leads[leads > 0]
    if len(caught) < FEWEST_CATCHES:
        return evidence
    return replace(evidence, bar=evidence.bar + float(np.quantile(caught, WEAKEST)) / 2)
