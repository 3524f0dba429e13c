#!/usr/bin/env python3
"""Says whether a run or a sweep has an edge, and writes report.json and report.html. See --help."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # an installed copy must leave nothing beside itself
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
    from isv_trainer.commands.report import main

    sys.exit(main())
