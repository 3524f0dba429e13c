#!/usr/bin/env python3
"""Measures what each family of controllers earns, by pinning it at its cold values. See --help."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # an installed copy must leave nothing beside itself
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
    from isv_trainer.commands.ablation import main

    sys.exit(main())
