"""The parts of an audit that are the user's own code or files, which can change while their names stay."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unswap.core.classifier import Classifier
from unswap.core.wrapper import innermost
from unswap.language.languages import LANGUAGES
from unswap.repairs.revision import folder_digest
from unswap.results.settings import Conditions, digest
from unswap.search.attack import Attack
from unswap.search.context import AttackContext
from unswap.threats.threat import Threat


def attack_digests(attacks: Sequence[Attack], conditions: Conditions) -> dict[str, str | None]:
    """Of each attack's settings, the source of the user's classes in it, and the files of local helper models."""
    helpers = [Path(conditions.encoder), Path(conditions.masked_lm)]
    helper_files = [folder_digest(folder) for folder in helpers if folder.is_dir()]
    digests: dict[str, str | None] = {}
    for attack in attacks:
        own_source = [_source_of(part) for part in _parts(attack, conditions.threat) if _is_own(part)]
        digests[attack.name] = digest("\n".join([repr(attack), *own_source, *helper_files]))
    return digests


def unproved_part(attacks: Sequence[Attack], context: AttackContext) -> str | None:
    """The name of a part that may act differently under equal settings, and that no stored answer would show up."""
    if context.language is not LANGUAGES.get(context.language.code):
        return repr(context.language)
    parts = [part for attack in attacks for part in _parts(attack, context.threat)]
    parts += [context.lexicon, *_parts_beside_the_revision(context.classifier)]
    return next((type(part).__name__ for part in parts if _is_own(part)), None)


def _parts(attack: Attack, threat: Threat) -> list[Any]:
    return [attack, *attack.constraints, threat, *threat.constraints()]


def _parts_beside_the_revision(classifier: Classifier) -> list[Any]:
    """A subclass inherits a revision, and may still change the answers."""
    bare = innermost(classifier)
    return [bare] if _is_own(bare) and bare.describe().revision else []


def _is_own(part: Any) -> bool:
    package, _, _ = type(part).__module__.partition(".")
    return package != "unswap"


def _source_of(part: Any) -> str:
    try:
        return inspect.getsource(type(part))
    except (OSError, TypeError):  # a class from a notebook or the prompt has none
        return ""
