"""The report as a library call."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from .figures.analysis import Analysis, analyse
from .folders.runs import open_study
from .verdict import document, judgement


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
        return f"{self.judged.headline}. {self.judged.reason}"

    @property
    def text(self) -> str:
        """What the command prints."""
        return judgement.as_text(self.analysis, self.judged)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The content of report.json."""
        return document.build(self.analysis, self.judged)

    @cached_property
    def html(self) -> str:
        """The content of report.html."""
        from .page import html

        return html.build(self.analysis, self.judged)

    def write(self, out: Path | None = None, html: bool = True) -> list[Path]:
        """Writes report.json and report.html into `out`, or into the folder that was judged."""
        out = out or self.analysis.study.folder
        out.mkdir(parents=True, exist_ok=True)
        written = [replace_file(out / "report.json", json.dumps(self.data, indent=2, allow_nan=False) + "\n")]
        return [*written, replace_file(out / "report.html", self.html)] if html else written

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page's style and a notebook's leave each other alone."""
        return f'<iframe srcdoc="{escape(self.html)}" sandbox style="width: 100%; height: 900px; border: 0"></iframe>'


def make_report(folder: Path, prior_trials: int = 0) -> Report:
    """Judges the folder of a sweep, a run or an evaluation. Raises InputError where it cannot be read.

    `prior_trials` counts the configurations that were tried on these bars elsewhere.
    """
    analysis = analyse(open_study(folder), prior_trials)
    return Report(analysis, judgement.judge(analysis))
