"""The shape of summary.json. These are dicts, as that is what users get, with their keys known to the type checker."""

from typing import Any, NotRequired, TypedDict

Interval = list[float]  # Wilson's 95% interval: low, high


class Accuracies(TypedDict):
    examples: int
    clean_accuracy: float
    clean_interval: Interval
    robust_accuracy: float | None  # None if no attack was asked for
    robust_interval: Interval | None
    wrong: int
    broken: int
    survived: int
    untested: int


class AttackFigures(TypedDict):
    accuracy_under_attack: float
    interval: Interval
    attacked: int
    broken: int
    untested: int
    mean_queries: float
    mean_changed: float
    seconds: float


class Figures(Accuracies):
    untested_reasons: dict[str, int]
    attacks: dict[str, AttackFigures]
    classes: dict[str, Accuracies]
    accuracy_by_words_changed: list[list[float]]
    accuracy_by_queries: list[list[float]]


class BareFigures(TypedDict):
    clean_accuracy: float
    clean_interval: Interval
    robust_accuracy: float | None
    robust_interval: Interval | None
    attacks: dict[str, AttackFigures]
    false_alarm_rate: NotRequired[float | None]
    false_alarm_interval: NotRequired[Interval | None]


class RepairedText(TypedDict):
    """A line of repairs.jsonl."""

    row: int
    attack: str | None  # None for the clean text
    repaired_text: str
    correct: bool
    control_correct: bool
    similarity: float


class RepairShare(TypedDict):
    texts: int
    interval: Interval
    correct: float | None
    control: float | None
    similarity: float | None


class RepairFigures(TypedDict):
    clean: RepairShare
    attacked: RepairShare
    attacks: dict[str, RepairShare]


class OtherClasses(TypedDict):
    """Clean texts of the labels that were not attacked."""

    texts: int
    accuracy: float
    interval: Interval
    wrong_rows: list[int]
    leads: NotRequired[list[float]]  # for a guard: how far each stands above the cut-off, in logits


class TrickFigures(TypedDict):
    tried: int
    got_through: int
    refused: int  # the model raised an error, so the text did not get through
    interval: Interval


class CutoffFigures(TypedDict):
    cutoff: float
    caught_clean: float
    caught_attacked: float | None
    false_alarms: float | None


class MissedText(TypedDict):
    row: int
    text: str


class Replayed(TypedDict):
    """What a guard made of a file of past evasions."""

    file: str
    texts: int
    caught: int
    interval: Interval
    missed: list[MissedText]


class Bounds(TypedDict):
    """On the share of texts that stay right when so many words change, as the proof counts them."""

    words: int
    proved: float  # the lower bound
    interval: Interval  # of `proved`
    unbroken: float | None  # the upper bound, from the wins that changed no more; None if no attack was asked for


class ProofFigures(TypedDict):
    words: int  # that may change, for `certified_accuracy`
    change: str  # what may happen to them
    counting: str  # what counts as one
    curve: list[Bounds]
    radii: list[list[int]]  # [row, how many words may change], or -1 for a text that is wrong or not proved at all


class Check(TypedDict):
    name: str
    fired: bool
    detail: str


class GateResult(TypedDict):
    passed: bool
    asked: list[str]
    failures: list[str]


class Notes(TypedDict):
    """Facts about a run that cannot change its outcomes."""

    data: str
    columns: str
    labelled: bool
    label_spellings: dict[str, str]
    unlabelled_rows: int
    command: str | None
    guard_reason: NotRequired[str | None]  # why it was audited as a guard, if the user did not ask


class Summary(Figures, Notes):
    """It also holds all of `RunSettings.to_json`, of which these are the keys that reports read."""

    format: int
    version: str
    model: str
    revision: str | None
    precision: str
    repair: dict[str, Any] | None
    labels: list[str]
    threat: str
    threat_limits: dict[str, Any]
    suite: str | None
    attack_names: list[str]
    target: str | None
    lexicon: str
    encoder: str
    masked_lm: str
    seed: int

    seconds: float
    checks: list[Check]
    not_tried: NotRequired[list[str]]
    reused: NotRequired[int]  # outcomes that an earlier call had stored
    other_classes: NotRequired[OtherClasses]
    gate: NotRequired[GateResult]
    bare: NotRequired[BareFigures]
    defenses: NotRequired[list[str]]  # their kinds, in the order in which a text meets them
    repaired: NotRequired[RepairFigures]
    repair_rate: NotRequired[float | None]
    clean_kept: NotRequired[float | None]

    certified_accuracy: NotRequired[float | None]  # None if a defense has a proof that does not hold here
    certified_interval: NotRequired[Interval]
    certified_threat: NotRequired[str]
    proof: NotRequired[ProofFigures]
    no_proof: NotRequired[str]  # why it does not hold

    guard: NotRequired[dict[str, Any] | None]
    cutoffs: NotRequired[dict[str, float] | None]
    false_alarm_rate: NotRequired[float | None]
    false_alarm_interval: NotRequired[Interval | None]
    tricks: NotRequired[dict[str, TrickFigures]]
    trade_off: NotRequired[list[CutoffFigures]]
    replay: NotRequired[Replayed]
