"""A small table of strings, which the terminal, the page and Markdown can all show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    prose: tuple[int, ...] = (0,)  # the columns that hold words, and so are set flush left
