"""How many texts a model is asked about. They follow its size and not the clock, so that a run can be repeated."""

from dataclasses import dataclass

from unswap import defaults
from unswap.core.classifier import Classifier
from unswap.core.wrapper import innermost
from unswap.models.http.endpoint import is_remote
from unswap.runtime.runner import Runner

# Weights, without the embeddings, which cost no time.
SMALL_NETWORK = 2_000_000
MEDIUM_NETWORK = 20_000_000  # MiniLM has 11 million, DistilBERT 43 and BERT-base 86


@dataclass(frozen=True, kw_only=True)
class Sizes:
    """The most texts. A guard gets `clean` of each of its two labels."""

    clean: int  # for validation, and as many for the test
    tried: int  # for the quick attacks on each candidate
    audited: int


FOR_A_QUICK_MODEL = Sizes(clean=1000, tried=50, audited=defaults.AUDIT_SAMPLE)
FOR_A_MEDIUM_MODEL = Sizes(clean=1000, tried=30, audited=50)
FOR_A_SLOW_MODEL = Sizes(clean=500, tried=20, audited=25)


def sizes_for(model: Classifier, *, tries_auto: bool) -> Sizes:
    """The repair `auto` runs a network of its own. Code is taken to be quick, as its size is unknown."""
    if is_remote(model):
        return FOR_A_SLOW_MODEL
    weights = _weights_on_a_cpu(model)
    if weights > MEDIUM_NETWORK:
        return FOR_A_SLOW_MODEL
    if weights > SMALL_NETWORK or tries_auto:
        return FOR_A_MEDIUM_MODEL
    return FOR_A_QUICK_MODEL


def _weights_on_a_cpu(model: Classifier) -> int:
    runner = getattr(innermost(model), "runner", None)
    if not isinstance(runner, Runner) or runner.model.device.type != "cpu":
        return 0
    return runner.model.num_parameters(exclude_embeddings=True)
