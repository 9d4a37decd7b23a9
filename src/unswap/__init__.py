"""Measure, repair and train away word-swap attacks on text classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unswap.errors import InputError, RunError
from unswap.version import __version__

if TYPE_CHECKING:
    from unswap.analysis.drift import feature_drift
    from unswap.analysis.landscape import loss_landscape
    from unswap.auditing.audit import audit
    from unswap.defending import defend, pipeline
    from unswap.fitting.fit import fit_repair
    from unswap.hardening.train import train
    from unswap.lexicon.read import load_lexicon
    from unswap.models.load import load
    from unswap.records.compare import compare
    from unswap.records.result import Audit
    from unswap.repairs import AutoRepair, Denoiser, MaskDefense
    from unswap.threats.threat import Threat
    from unswap.training import MAWP, PGD, PGDAWP, TAVAT, FreeLB, FreeLBAWP, InfoBERT, Plain, Swaps
    from unswap.training.input_ascent import InputAscent
    from unswap.training.trainer import RobustTrainer
    from unswap.training.training import Training

# Imported on first use, so that `import unswap` and `unswap --help` do not wait for torch.
_HOMES = {
    "analysis.drift": "feature_drift",
    "analysis.landscape": "loss_landscape",
    "auditing.audit": "audit",
    "records.compare": "compare",
    "records.result": "Audit",
    "hardening.train": "train",
    "defending": "defend pipeline",
    "lexicon.read": "load_lexicon",
    "models.load": "load",
    "repairs": "AutoRepair Denoiser MaskDefense",
    "fitting.fit": "fit_repair",
    "threats.threat": "Threat",
    "training": "MAWP PGD PGDAWP TAVAT FreeLB FreeLBAWP InfoBERT Plain Swaps",
    "training.input_ascent": "InputAscent",
    "training.trainer": "RobustTrainer",
    "training.training": "Training",
}
__all__ = ["InputError", "RunError", "__version__"]
__all__ += [name for names in _HOMES.values() for name in names.split()]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"unswap.{module}"), name)
    raise AttributeError(f"module 'unswap' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
