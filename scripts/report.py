#!/usr/bin/env python3
"""Says whether a run or a sweep has an edge, and writes report.json and report.html. See --help."""

import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # an installed copy must leave nothing beside itself
    from trainer_report.command import main

    sys.exit(main())
