#!/usr/bin/env bash
# Stands in the wheel where scripts/report.py does in a checkout, so that sweep.sh's report uses pip's own Python.
exec "${TRAINER_PYTHON:-python3}" -c 'import sys; sys.path[0] = sys.argv.pop(1)
from isv_trainer.commands.report import main; sys.exit(main())' "$(dirname "$0")/../../.." "$@"
