#!/usr/bin/env bash
# Installs what is missing, builds, and runs every test. The last line counts those passed, failed and skipped.
#
#   scripts/test.sh [CMAKE_OPTION]...
#
# Example: scripts/test.sh -DTRAINER_CUDA=OFF
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
help_if_asked "$@"

need "${build_tools[@]}" libcmocka-dev
need_python
need_cuobjdump
"$root/scripts/build.sh" -DTRAINER_TESTS=ON "$@"
exec python "$root/tests/run_all.py" "$root/build"
