"""The report's command line. NumPy and the rest are imported late, so that --help and --setup work without them."""

import argparse
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .. import InputError, environment

DESCRIPTION = """\
Says whether a sweep or a run earned more than the market after costs, by more than luck.
Prints the verdict, and writes report.json and the self-contained page report.html.
Given several folders on the same bars, it says whether each did better than the first."""

EXAMPLE = """\
example:
  %(prog)s --setup
  %(prog)s runs/nq-sweep --prior-trials 20
  %(prog)s runs/nq-sweep runs/nq-with-my-feature"""


def count(text: str) -> int:
    if not text.isdecimal() or int(text) > 10**12:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 10^12")
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=DESCRIPTION,
        epilog=EXAMPLE,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("folders", metavar="DIR", nargs="*", type=Path, help="a sweep's or a run's folder; several are compared")
    add("--prior-trials", metavar="N", type=count, default=0, help="configurations tried on these bars before")
    add("--out", metavar="DIR", type=Path, help="write the two files here, not into the folder itself")
    add("--no-html", action="store_true", help="leave out the page")
    add("--tensorboard", metavar="DIR", type=Path, help="also export every run's curves for TensorBoard")
    add("--setup", action="store_true", help="install the Python packages that this needs, for this user")
    arguments = parser.parse_intermixed_args()
    if not arguments.folders and not arguments.setup:
        parser.error("name a sweep's or a run's folder")
    if arguments.tensorboard and len(arguments.folders) > 1:
        parser.error("--tensorboard takes one folder at a time")
    return arguments


def write_report(arguments: argparse.Namespace) -> None:
    from ..report import compare, make_report

    first, *others = arguments.folders
    trials = arguments.prior_trials
    report = compare(first, *others, prior_trials=trials) if others else make_report(first, trials)
    print(report.text, flush=True)
    for path in report.write(arguments.out, html=not arguments.no_html):
        print(f"wrote {path}", file=sys.stderr)
    if arguments.tensorboard:
        from .. import tensorboard

        tensorboard.export(report.analysis.study, arguments.tensorboard)
        print(f"wrote TensorBoard's events under {arguments.tensorboard}", file=sys.stderr)


def exit_status(work: Callable[[], None]) -> int:
    """Does the work, and reports its failure as the trainer would."""
    try:
        work()
    except ModuleNotFoundError as error:
        report = "trainer-report" if environment.BUNDLE else os.path.relpath(environment.SCRIPTS / "report.py")
        print(f"Python lacks {error.name}. Set that up once with: {shlex.quote(report)} --setup", file=sys.stderr)
        return 2
    except (InputError, OSError, subprocess.CalledProcessError) as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def main() -> int:
    arguments = parse()

    def work() -> None:
        if arguments.setup:
            print(f"The report's packages are in {environment.set_up()}", file=sys.stderr)
        if arguments.folders:
            environment.enter()
            write_report(arguments)

    return exit_status(work)
