"""The ablation's command line."""

import argparse
from pathlib import Path

from .. import environment
from .report import exit_status

DESCRIPTION = """\
Sweeps the same seeds with nothing pinned, with each family of controllers pinned, with all of them pinned, and
without the warm start. Prints a Markdown table of return, drawdown and turnover, and of each seed's difference from
its unpinned run. Under train.policy = sizes it pins only the families that this policy reads. Running it again
finishes what is missing."""

EXAMPLE = """\
example:
  %(prog)s --config configs/nq.ini --set data.file=nq.csv.gz --out runs/ablation"""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=DESCRIPTION, epilog=EXAMPLE, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--config", metavar="FILE", required=True, help="the settings of every run")
    add("--out", metavar="DIR", required=True, type=Path, help="gets a sweep's folder for each row")
    add("--seeds", metavar="LIST", default="1-16", help="as for trainer sweep (default: %(default)s)")
    add("--set", metavar="SECTION.KEY=VALUE", action="append", default=[], help="as for trainer sweep")
    add("--trainer", metavar="PATH", default=environment.default_trainer(), help="default: %(default)s")
    add(
        "--jobs",
        metavar="N",
        type=int,
        choices=range(1, 9),
        default=2,
        help="sweeps at once, so that one trains while another reads or tests (default: %(default)s)",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse()

    def work() -> None:
        environment.enter()
        from .. import ablation

        sets = [word for assignment in arguments.set for word in ("--set", assignment)]
        command = [arguments.trainer, "sweep", "--config", arguments.config, "--seeds", arguments.seeds, *sets]
        print(ablation.markdown(ablation.run_all(command, arguments.out, arguments.jobs)))

    return exit_status(work)
