"""The report as a library call."""

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from . import InputError
from .figures.analysis import Analysis, analyse
from .figures.comparison import analyse_together
from .folders.study import open_study
from .verdict import comparing, document, judgement, tables

# How the start of each file shows that this program wrote it.
SIGNATURES = {
    "report.json": rb'\s*\{\s*"format": "isv-trainer-(report|comparison)"',
    "report.html": rb"(?s)<!doctype html>.*<title>ISV Trainer report: ",
}


def require_ours(path: Path) -> None:
    if path.exists():
        with path.open("rb") as file:
            if not re.match(SIGNATURES[path.name], file.read(512)):
                raise InputError(f"{path}: ISV Trainer did not write it, and so leaves it. Move it, or give --out")


def replace_file(path: Path, text: str) -> Path:
    """Readers see the old file or the whole new one."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        scratch.write_text(text, encoding="utf-8", errors="replace")
        return scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@dataclass(repr=False)
class Report:
    """Whether a run or a sweep has an edge, as a flag, in words, as data and as a page."""

    analysis: Analysis
    judged: judgement.Verdict

    @property
    def edge(self) -> bool:
        """True only where every check holds."""
        return self.judged.edge

    @property
    def verdict(self) -> str:
        """The answer and its reason, in a line."""
        return self.judged.line

    @property
    def text(self) -> str:
        """What the command prints."""
        return tables.as_text(self.analysis, self.judged)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The content of report.json."""
        return document.build(self.analysis, self.judged)

    @cached_property
    def html(self) -> str:
        """The content of report.html."""
        from .page import html

        return html.build(self.analysis, self.judged)

    @property
    def folder(self) -> Path:
        """Where `write` puts the files unless told."""
        return self.analysis.study.folder

    def write(self, out: Path | str | None = None, html: bool = True) -> list[Path]:
        """Writes report.json and report.html into `out`, or into the folder that was judged."""
        folder = Path(out or self.folder)
        for name in SIGNATURES if html else ["report.json"]:
            require_ours(folder / name)
        folder.mkdir(parents=True, exist_ok=True)
        written = [replace_file(folder / "report.json", json.dumps(self.data, indent=2, allow_nan=False) + "\n")]
        return [*written, replace_file(folder / "report.html", self.html)] if html else written

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page's style and a notebook's leave each other alone."""
        return f'<iframe srcdoc="{escape(self.html)}" sandbox style="width: 100%; height: 900px; border: 0"></iframe>'


@dataclass(repr=False)
class Comparison(Report):
    """Several sweeps on the same bars, each against the first."""

    entrants: list[comparing.Entrant]

    @property
    def edge(self) -> bool:
        """Whether any of them has one, with all of them counted as trials."""
        return any(each.verdict.edge for each in self.entrants)

    @property
    def verdict(self) -> str:
        """Which did better than the first, in a line."""
        return comparing.answer(self.entrants)

    @property
    def text(self) -> str:
        """What the command prints."""
        return comparing.as_text(self.entrants)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The content of report.json."""
        return comparing.as_data(self.entrants)

    @cached_property
    def html(self) -> str:
        """The content of report.html."""
        from .page import html

        return html.build_comparison(self.entrants)

    @property
    def folder(self) -> Path:
        """Within the last of them, whose own report stays as it is."""
        return self.analysis.study.folder / "comparison"


def make_report(folder: Path | str, prior_trials: int = 0) -> Report:
    """Judges the folder of a sweep, a run or an evaluation. Raises InputError where it cannot be read.

    `prior_trials` counts the configurations that were tried on these bars elsewhere.
    """
    analysis = analyse(open_study(Path(folder)), prior_trials)
    return Report(analysis, judgement.judge(analysis))


def compare(*folders: Path | str, prior_trials: int = 0) -> Comparison:
    """Sets sweeps or runs on the same test bars beside the first, and counts all of them as trials."""
    if len(folders) < 2:
        raise InputError("a comparison takes two folders or more")
    entrants = comparing.enter(analyse_together([open_study(Path(each)) for each in folders], prior_trials))
    return Comparison(entrants[-1].analysis, entrants[-1].verdict, entrants)
