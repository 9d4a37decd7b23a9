"""Spare a command the garbage collector's passes over its libraries and models."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good() -> Iterator[None]:
    """For a block that imports and loads what the process keeps until it ends.

    torch, transformers and the word tables make about a million objects. The collector would walk through them many
    times as they load, and again at exit, and free none.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
