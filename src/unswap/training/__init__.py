"""Training methods: each is one optimizer step's algorithm."""

from unswap.training.awp import PGDAWP, FreeLBAWP
from unswap.training.freelb import FreeLB
from unswap.training.infobert import InfoBERT
from unswap.training.mawp import MAWP
from unswap.training.method import Method
from unswap.training.pgd import PGD
from unswap.training.plain import Plain
from unswap.training.swaps import Swaps
from unswap.training.tavat import TAVAT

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
