"""Measure, repair and train away word-swap attacks on text classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unswap.errors import InputError, RunError
from unswap.version import __version__

if TYPE_CHECKING:
    from unswap.analysis.drift import feature_drift
    from unswap.analysis.landscape import loss_landscape
    from unswap.auditing.audit import audit
    from unswap.core.classifier import Classifier
    from unswap.data.layout import Layout
    from unswap.defending import defend
    from unswap.defenses.backstop.backstop import Backstop
    from unswap.defenses.defense import Defense
    from unswap.defenses.saved import save
    from unswap.defenses.windows import Windows
    from unswap.hardening.harden import harden
    from unswap.hardening.result import Hardening
    from unswap.language.language import Language
    from unswap.language.load import load_lexicon
    from unswap.loading import load
    from unswap.models.http.endpoint import Endpoint
    from unswap.models.prompted import Prompted
    from unswap.models.zero_shot import ZeroShot
    from unswap.pipelines import pipeline
    from unswap.repairs.auto import AutoRepair
    from unswap.repairs.decoder import Decoder
    from unswap.repairs.denoiser import Denoiser
    from unswap.repairs.fit.fit import fit_repair
    from unswap.repairs.mask_defense import MaskDefense
    from unswap.repairs.repair import Repair, Repaired
    from unswap.repairs.repair_file import repair_file
    from unswap.results.compare import compare
    from unswap.results.report.export import export
    from unswap.results.report.render import report
    from unswap.results.result import Audit
    from unswap.search.attack import Attack
    from unswap.serving.serve import serve
    from unswap.threats.constraint import Constraint
    from unswap.threats.threat import Threat
    from unswap.training.job.train import train
    from unswap.training.loop import Training
    from unswap.training.methods import MAWP, PGD, PGDAWP, TAVAT, FreeLB, FreeLBAWP, InfoBERT, Plain, Swaps
    from unswap.training.methods.input_ascent import InputAscent
    from unswap.training.methods.method import Method
    from unswap.training.trainer import RobustTrainer

# Imported on first use, so that `import unswap` and `unswap --help` do not wait for torch.
_HOMES = {
    "analysis.drift": ["feature_drift"],
    "analysis.landscape": ["loss_landscape"],
    "auditing.audit": ["audit"],
    "core.classifier": ["Classifier"],
    "data.layout": ["Layout"],
    "defending": ["defend"],
    "defenses.backstop.backstop": ["Backstop"],
    "defenses.defense": ["Defense"],
    "defenses.saved": ["save"],
    "defenses.windows": ["Windows"],
    "hardening.harden": ["harden"],
    "hardening.result": ["Hardening"],
    "repairs.fit.fit": ["fit_repair"],
    "training.job.train": ["train"],
    "language.language": ["Language"],
    "language.load": ["load_lexicon"],
    "loading": ["load"],
    "models.http.endpoint": ["Endpoint"],
    "models.prompted": ["Prompted"],
    "models.zero_shot": ["ZeroShot"],
    "pipelines": ["pipeline"],
    "results.compare": ["compare"],
    "results.report.export": ["export"],
    "results.report.render": ["report"],
    "results.result": ["Audit"],
    "repairs.auto": ["AutoRepair"],
    "repairs.decoder": ["Decoder"],
    "repairs.denoiser": ["Denoiser"],
    "repairs.mask_defense": ["MaskDefense"],
    "repairs.repair": ["Repair", "Repaired"],
    "repairs.repair_file": ["repair_file"],
    "search.attack": ["Attack"],
    "serving.serve": ["serve"],
    "threats.constraint": ["Constraint"],
    "threats.threat": ["Threat"],
    "training.methods": ["MAWP", "PGD", "PGDAWP", "TAVAT", "FreeLB", "FreeLBAWP", "InfoBERT", "Plain", "Swaps"],
    "training.methods.input_ascent": ["InputAscent"],
    "training.methods.method": ["Method"],
    "training.trainer": ["RobustTrainer"],
    "training.loop": ["Training"],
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
