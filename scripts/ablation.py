#!/usr/bin/env python3
"""Measures what each family of controllers earns, by pinning it at its cold values. See --help."""

import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # an installed copy must leave nothing beside itself
    from trainer_report.ablation_command import main

    sys.exit(main())
