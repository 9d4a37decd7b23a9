"""`python -m unswap`, which is also how torchrun starts it."""

from unswap.cli import main

main()
