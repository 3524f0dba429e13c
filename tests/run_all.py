"""Runs a build's unit tests and the tests of the whole program, and counts them together.

python tests/run_all.py BUILD_DIR [PYTEST_OPTION]...
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

CMOCKA = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}


def outcomes(case: ElementTree.Element) -> list[tuple[str, str]]:
    """Names and outcomes within one JUnit case. To CTest a whole cmocka program is one, whatever it skipped."""
    name, tags = case.get("name", ""), {child.tag for child in case}
    whole = "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
    lines = re.findall(r"^\[ *(OK|FAILED|SKIPPED) *\] (\S+)$", case.findtext("system-out", ""), re.MULTILINE)
    parts = [(f"{name}: {part}", CMOCKA[mark]) for mark, part in dict.fromkeys(lines)]
    accounted_for = parts if whole == "passed" else any(outcome == whole for _, outcome in parts)
    return parts if accounted_for else [*parts, (name, whole)]


def run_suite(command: list[str], junit: Path) -> list[tuple[str, str]]:
    status = subprocess.run(command, cwd=Path(__file__).resolve().parents[1], check=False).returncode
    cases = ElementTree.parse(junit).iter("testcase") if junit.exists() else ()
    results = [result for case in cases for result in outcomes(case)]
    if status and all(outcome != "failed" for _, outcome in results):
        results.append((f"{command[0]}, which exited {status}", "failed"))
    return results


def main(build: str, *pytest_options: str) -> int:
    folder, jobs = Path(build).resolve(), str(min(len(os.sched_getaffinity(0)), 8))
    os.environ["TRAINER"] = str(folder / "bin/trainer")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    with tempfile.TemporaryDirectory() as scratch:
        unit, whole = Path(scratch, "unit.xml"), Path(scratch, "whole.xml")
        ctest = ["ctest", "--test-dir", str(folder), "-j", jobs, "--output-on-failure", "--no-tests=error"]
        results = run_suite([*ctest, "--test-output-size-passed", "10000000", "--output-junit", str(unit)], unit)
        for name, outcome in results:
            if outcome != "passed":
                print(outcome.upper(), name, flush=True)
        pytest = [sys.executable, "-m", "pytest", "-q", "-n", jobs, "--dist=loadfile", f"--junitxml={whole}"]
        results += run_suite([*pytest, *pytest_options], whole)
    count = Counter(outcome for _, outcome in results)
    print(f"{count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped")
    return 1 if count["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
