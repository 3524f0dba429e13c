#!/usr/bin/env bash
# Installs what is missing, builds for this machine, and trains configs/fold.ini into runs/fold-seed-1.
#
#   scripts/demo.sh [TRAINER_OPTION]...
#
# With no options it takes up the run where an earlier call left it.
#
# Example: scripts/demo.sh --set run.seed=2
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
help_if_asked "$@"

"$root/scripts/build.sh" --local
(need python3-venv) || say "Training needs no Python, but scripts/report.py does"
exec "$root/build/bin/trainer" --config "$root/configs/fold.ini" "${@:---resume}"
