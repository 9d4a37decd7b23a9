"""What a run did not try. Its figure says nothing about an attacker who does these."""

from collections.abc import Sequence

from unswap.auditing.run import Run
from unswap.core.outcome import Outcome
from unswap.defenses.proof import prover_of
from unswap.results.figures import worst_cases
from unswap.search.attack import Attack, Tries
from unswap.threats.threat import Threat

_NO_BUILT_IN_ATTACK_DOES = (
    "removing or reordering words and sentences",
    "paraphrase and translation",
    "codes such as Base64",
    "changes of letter case alone",
)
_KINDS = {
    Tries.PADDING: "adding harmless text",
    Tries.WHOLE_TEXT: "disguising a whole text at once",
    Tries.TYPOS: "typos",
    Tries.DISGUISES: "disguised words",
    Tries.LEXICON: "neighbours in the lexicon",
    Tries.THESAURUS: "synonyms from the thesaurus",
    Tries.MASKED_LM: "words that a masked language model proposes",
}


def not_tried(run: Run, outcomes: Sequence[Outcome]) -> list[str]:
    """A user's own attack may try anything, and is taken to try none of these."""
    if not run.suite.attacks_at_all:
        return ["any attack"]
    found = [*_NO_BUILT_IN_ATTACK_DOES, *_kinds_left_out(run.suite.attacks), *_forbidden(run.context.threat)]
    survivors = [outcome for outcome in worst_cases(outcomes) if outcome.outcome == "survived"]
    if any(outcome.text_pair is not None for outcome in survivors):
        found.append("edits to the first text of a pair")
    bare = run.victim.classifier.bare or run.victim.classifier
    edits_anywhere = run.context.threat.evasion or prover_of(run.victim.classifier)
    if not edits_anywhere and any(bare.truncates(outcome.input) for outcome in survivors):
        found.append("edits past the point where the model truncates")
    return found


def _kinds_left_out(attacks: Sequence[Attack]) -> list[str]:
    return [name for kind, name in _KINDS.items() if not any(kind in attack.tries for attack in attacks)]


def _forbidden(threat: Threat) -> list[str]:
    found = []
    if threat.max_changed and threat.max_changed < 1:
        found.append(f"changing more than {threat.max_changed:.0%} of the words")
    if threat.queries_per_word:
        found.append(f"searches of more than {threat.queries_per_word:,} queries a word")
    if threat.evasion:
        found += ["edits to numbers and addresses", "several typos in one word", "loose synonyms"]
        found.append("adding words inside a sentence")
        if not threat.smuggling:
            found.append("a text that only a language model can read (see --threat smuggling)")
    elif threat.natural:
        found += ["edits to negations, numbers and addresses", "several typos in one word", "loose synonyms"]
    if threat.protected:
        found.append("edits to the protected words")
    return found
