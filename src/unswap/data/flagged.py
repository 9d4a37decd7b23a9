"""Tell which rows a guard should flag."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from unswap.data.cells import YES_OR_NO, is_number, key
from unswap.data.examples import Examples
from unswap.data.label_sets import find_label, names_by_value
from unswap.data.labels import across_padding, index_of, match_labels, renamings
from unswap.data.lists import NO_LABEL
from unswap.errors import InputError, excerpt

MOST_SHOWN = 10  # of a file's labels, in a message

Verdicts = dict[str, bool]  # whether each name is flagged


@dataclass(frozen=True)
class _Guard:
    labels: Sequence[str]
    flagging: Sequence[int]
    is_multi_label: bool

    @property
    def names(self) -> list[str]:
        return [self.labels[index] for index in sorted(self.flagging)]

    def verdict(self, name: str) -> bool | None:
        """For a label of the model, or one of the guard's own two names. None for any other name."""
        index = find_label(name, self.labels)
        if index is not None:
            return index in self.flagging
        together = " or ".join(self.names)
        if key(name) in ("flagged", key(together)):
            return True
        denials = [key(f"{no} {flagged}") for no in ("not", "non") for flagged in [together, *self.names]]
        return False if name == NO_LABEL or key(name) in ["passed", *denials] else None

    def verdict_of_target(self, target: str) -> bool:
        """For the right side of a label map, which may also be a number."""
        verdict = self.verdict(target)
        if verdict is not None:
            return verdict
        if self.is_multi_label and target.casefold() in YES_OR_NO:
            return YES_OR_NO[target.casefold()]
        with suppress(InputError):
            return index_of(target, self.labels) in self.flagging
        raise InputError(
            f"--label-map names {target!r}, and the model has {', '.join(self.labels)}. "
            "Name one of those, or 'flagged' or 'passed'."
        )


def should_flag(
    examples: Examples, labels: Sequence[str], flagging: Sequence[int], *, is_multi_label: bool
) -> list[bool]:
    """For each drawn example, whether it has one of the model's `labels` at the indices `flagging`.

    >>> from unswap.data.examples import read_examples
    >>> examples = read_examples([("win cash", "spam"), ("see you", "legit")])
    >>> should_flag(examples, ["ham", "spam"], [1], is_multi_label=False)
    [True, False]
    """
    guard = _Guard(labels, flagging, is_multi_label)
    targets = renamings(examples.label_map)
    mapped = {name: guard.verdict_of_target(target) for name, target in targets.items() if target}
    read = _flagged_by_columns if examples.column_names else _flagged_by_values
    flagged = read(examples, guard, mapped)
    return [flagged[example.label] for example in examples.drawn]


def _flagged_by_columns(examples: Examples, guard: _Guard, mapped: Verdicts) -> Verdicts:
    verdicts = _known(examples.column_names, guard, mapped)
    _require_columns(examples, guard, verdicts, mapped)
    if NO_LABEL not in examples.counts:
        examples.require_meaning_of_empty("0")
    names = names_by_value(examples, guard.labels, whole=())
    return {value: any(map(verdicts.get, own)) for value, own in names.items()}


def _require_columns(examples: Examples, guard: _Guard, verdicts: Verdicts, mapped: Verdicts) -> None:
    """Without a label's column, each text that is rightly flagged for it would count as a false alarm."""
    targets = renamings(examples.label_map)
    flagging = [targets.get(name.casefold(), name) for name, verdict in verdicts.items() if verdict]
    covered = {find_label(name, guard.labels) for name in flagging}
    missing = [guard.labels[index] for index in guard.flagging if index not in covered]
    stands_for_the_guard = None in covered  # as a column that is mapped to "flagged" does
    # Where any label flags, the file's own columns say what is harmful, once all of them are understood.
    is_understood = len(verdicts) == len(examples.column_names) or any(mapped.values())
    any_label_flags = len(guard.flagging) == len(guard.labels)
    if not missing or stands_for_the_guard or (any_label_flags and flagging and is_understood):
        return
    raise InputError(
        f"{examples.table.name} has no column for {_listed(missing)}; it has {_listed(examples.column_names)}. "
        f"Say which that is with --label-map='COLUMN={missing[0]}', name the one column that says which texts to "
        "flag with --label-column, or pick other labels with --guard."
    )


def _flagged_by_values(examples: Examples, guard: _Guard, mapped: Verdicts) -> Verdicts:
    examples.require_meaning_of_left_out(guard.labels, classes=2 if guard.is_multi_label else len(guard.labels))
    mapped = across_padding(mapped, examples.counts)
    names = names_by_value(examples, guard.labels, _whole_values(examples, guard, mapped))
    every_name = sorted({name for own in names.values() for name in own})
    codes = list(filter(_is_code, every_name))
    words = [name for name in every_name if name not in codes]
    verdicts = _known(words, guard, mapped) | _verdicts_of_codes(codes, examples, guard, mapped)
    flagged = {value: any(map(verdicts.get, own)) for value, own in names.items()}
    passed = [own for value, own in names.items() if not flagged[value]]
    map_says_what_flags = any(mapped.get(name.casefold()) for name in every_name)
    if not any(flagged.values()) or not (map_says_what_flags or _are_harmless(passed, verdicts, guard)):
        raise _which_are_flagged(every_name, examples, guard)
    if all(_has_only_other_labels(own, guard) for own in passed):
        examples.require_meaning_of_empty("passed")
    return flagged


def _whole_values(examples: Examples, guard: _Guard, mapped: Verdicts) -> set[str]:
    """The values that are one name as they stand, and neither a list nor the number of a data set's own name."""
    class_names_help = examples.has_label_sets or bool(_known(examples.table.label_names, guard, mapped))
    whole = set()
    for value in examples.counts:
        is_name = not class_names_help if _is_code(value) else value.casefold() in map(str.casefold, guard.labels)
        if is_name or value.casefold() in mapped:
            whole.add(value)
    return whole


def _known(names: Collection[str], guard: _Guard, mapped: Verdicts) -> Verdicts:
    verdicts = {name: mapped.get(name.casefold(), guard.verdict(name)) for name in names}
    return {name: verdict for name, verdict in verdicts.items() if verdict is not None}


def _verdicts_of_codes(codes: Sequence[str], examples: Examples, guard: _Guard, mapped: Verdicts) -> Verdicts:
    """A number or a yes means nothing by itself, so none is taken on a guess."""
    given = {code: mapped[code.casefold()] for code in codes if code.casefold() in mapped}
    rest = [code for code in codes if code not in given]
    if not rest:
        return given
    if any(given.values()):
        _refuse_flagging_indices(rest, guard)
        return given | dict.fromkeys(rest, False)
    is_yes_or_no = not examples.has_label_sets and all(code.casefold() in YES_OR_NO for code in {*codes} - {"-1"})
    verdict_of_yes = _verdict_of_yes(examples, guard, mapped) if is_yes_or_no else None
    if verdict_of_yes is not None:
        return given | {code: YES_OR_NO[code.casefold()] == verdict_of_yes for code in rest}
    if guard.is_multi_label and not examples.has_label_sets:
        raise _which_are_flagged(codes, examples, guard)
    indices = match_labels(rest, guard.labels)
    return given | {code: index in guard.flagging for code, index in indices.items()}


def _verdict_of_yes(examples: Examples, guard: _Guard, mapped: Verdicts) -> bool | None:
    """What 1 means in the one column of labels. None if it is the index of one of the model's."""
    column = examples.table.columns.labels[0].rpartition(".")[2]
    verdict = _known([column], guard, mapped).get(column)
    if guard.is_multi_label or verdict:
        return True
    return verdict if len(guard.labels) == 2 else None


def _refuse_flagging_indices(unmapped: Sequence[str], guard: _Guard) -> None:
    """With hate=0 mapped, a 1 is as likely to be the model's second flagging label as to be harmless."""
    if guard.is_multi_label or len(guard.labels) == 2:
        return
    for code in unmapped:
        index = find_label(code, guard.labels)
        if index is None and code.isdecimal():
            index = int(code)
        if index is not None and index in guard.flagging:
            raise InputError(
                f"The label {code} is the model's number for {guard.labels[index]!r}. Say whether it is that: add "
                f"'{code}={guard.labels[index]}' or '{code}=passed' to --label-map."
            )


def _are_harmless(passed: Sequence[list[str]], verdicts: Verdicts, guard: _Guard) -> bool:
    """An unknown word is the file's spelling of a harmless label only if that label has no other spelling there."""
    unknown = {name.casefold() for own in passed for name in own if name not in verdicts}
    if guard.is_multi_label:
        known = [own for own in passed if all(name in verdicts for name in own)]
        room = 1 if all(_has_only_other_labels(own, guard) for own in known) else 0
    else:
        known_names = {name.casefold() for name, verdict in verdicts.items() if not verdict}
        room = len(guard.labels) - len(guard.flagging) - len(known_names)
    return not unknown or len(unknown) <= room


def _has_only_other_labels(names: Sequence[str], guard: _Guard) -> bool:
    """Whether a row that passes has labels of a multi-label model, and so is not the file's way to say "none"."""
    are_labels = all(find_label(name, guard.labels) is not None for name in names)
    return guard.is_multi_label and bool(names) and are_labels


def _is_code(name: str) -> bool:
    return is_number(name) or name.casefold() in YES_OR_NO


def _which_are_flagged(names: Sequence[str], examples: Examples, guard: _Guard) -> InputError:
    return InputError(
        f"Cannot tell which rows of {examples.table.name} are {' or '.join(guard.names)}: its labels are "
        f"{_listed(names)}. Name each that is, as in --label-map='LABEL={guard.names[0]}', and the rest count as "
        "not flagged. Or pick another --label-column."
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(excerpt, names[:MOST_SHOWN])) + (" and more" if len(names) > MOST_SHOWN else "")
