"""Measure, repair and train away word-swap attacks on text classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unswap.errors import InputError, RunError
from unswap.version import __version__

if TYPE_CHECKING:
    from unswap.analysis.drift import feature_drift
    from unswap.analysis.landscape import loss_landscape
    from unswap.auditing.audit import audit
    from unswap.classifier import Classifier
    from unswap.data.layout import Layout
    from unswap.defending import defend
    from unswap.defenses.defense import Defense
    from unswap.defenses.saved import save
    from unswap.fitting.fit import fit_repair
    from unswap.hardening.train import train
    from unswap.lexicon.language import Language
    from unswap.lexicon.read import load_lexicon
    from unswap.loading import load
    from unswap.pipelines import pipeline
    from unswap.records.compare import compare
    from unswap.records.result import Audit
    from unswap.repairs import AutoRepair, Denoiser, MaskDefense
    from unswap.repairs.repair import Repair, Repaired
    from unswap.search.attack import Attack
    from unswap.threats.constraint import Constraint
    from unswap.threats.threat import Threat
    from unswap.training import MAWP, PGD, PGDAWP, TAVAT, FreeLB, FreeLBAWP, InfoBERT, Plain, Swaps
    from unswap.training.input_ascent import InputAscent
    from unswap.training.method import Method
    from unswap.training.trainer import RobustTrainer
    from unswap.training.training import Training

# Imported on first use, so that `import unswap` and `unswap --help` do not wait for torch.
_HOMES = {
    "analysis.drift": ["feature_drift"],
    "analysis.landscape": ["loss_landscape"],
    "auditing.audit": ["audit"],
    "classifier": ["Classifier"],
    "data.layout": ["Layout"],
    "defending": ["defend"],
    "defenses.defense": ["Defense"],
    "defenses.saved": ["save"],
    "fitting.fit": ["fit_repair"],
    "hardening.train": ["train"],
    "lexicon.language": ["Language"],
    "lexicon.read": ["load_lexicon"],
    "loading": ["load"],
    "pipelines": ["pipeline"],
    "records.compare": ["compare"],
    "records.result": ["Audit"],
    "repairs": ["AutoRepair", "Denoiser", "MaskDefense"],
    "repairs.repair": ["Repair", "Repaired"],
    "search.attack": ["Attack"],
    "threats.constraint": ["Constraint"],
    "threats.threat": ["Threat"],
    "training": ["MAWP", "PGD", "PGDAWP", "TAVAT", "FreeLB", "FreeLBAWP", "InfoBERT", "Plain", "Swaps"],
    "training.input_ascent": ["InputAscent"],
    "training.method": ["Method"],
    "training.trainer": ["RobustTrainer"],
    "training.training": ["Training"],
}
__all__ = ["InputError", "RunError", "__version__"]
__all__ += [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"unswap.{module}"), name)
    raise AttributeError(f"module 'unswap' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
