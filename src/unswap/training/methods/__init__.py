"""Training methods: each is one optimizer step's algorithm."""

from unswap.training.methods.awp import PGDAWP, FreeLBAWP
from unswap.training.methods.freelb import FreeLB
from unswap.training.methods.infobert import InfoBERT
from unswap.training.methods.mawp import MAWP
from unswap.training.methods.method import Method
from unswap.training.methods.pgd import PGD
from unswap.training.methods.plain import Plain
from unswap.training.methods.swaps import Swaps
from unswap.training.methods.tavat import TAVAT

METHODS: dict[str, Method] = {
    "swaps": Swaps(),
    "plain": Plain(),
    "pgd": PGD(),
    "freelb": FreeLB(),
    "freelb++": FreeLB(steps=10),
    "tavat": TAVAT(),
    "infobert": InfoBERT(),
    "pgd-awp": PGDAWP(),
    "freelb-awp": FreeLBAWP(),
    "mawp": MAWP(),
    "mawp-no-accumulation": MAWP(accumulate=False),
    "mawp-fast": MAWP(reuse_gradients=True),
}
