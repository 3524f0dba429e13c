#!/usr/bin/env bash
# Packs a build into a wheel, installs that, and uses it and the notebook outside the checkout.
#
#   tests/check-wheel.sh BUILD_DIR
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/../scripts/setup.bash"
# shellcheck source=scripts/try-package.bash
source "$root/scripts/try-package.bash"
help_if_asked "$@"
(($# == 1)) || die "name a build folder: see --help"
program=$(realpath "$1/bin/trainer")
need_python
libraries=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
python -m pip wheel -q --disable-pip-version-check --no-deps --no-build-isolation "$root" \
    --config-settings=cmake.args="-DTRAINER_CUDA=OFF;-DTRAINER_PREBUILT=$program"
auditwheel repair --zip-compression-level 0 ./*.whl -w dist
check_wheel_contents dist/*.whl

# A new environment, which borrows the wheel's dependencies from the tests' own.
python -m venv --without-pip user
echo "$libraries" >"$(echo user/lib/python*/site-packages)/borrowed.pth"
unset TRAINER PYTHONPATH
PATH=$work/user/bin:$PATH
python -m pip install -q --disable-pip-version-check --no-index dist/*.whl
[[ $(trainer info) == *"$("$program" info | grep '^architectures:')"* ]] || die "the wheel lacks the build's CUDA code"
try_package

say "The wheel: the notebook"
python - "$root/examples/frame-to-verdict.ipynb" <<'END'
import sys, nbclient, nbformat
notebook = nbformat.read(sys.argv[1], as_version=4)
notebook.cells.append(nbformat.v4.new_code_cell("assert report.edge, report.text\nassert decision.values"))
nbclient.NotebookClient(notebook, timeout=600).execute()
outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
assert any("[################] epoch 4/4" in output.get("text", "") for output in outputs), "no progress was shown"
assert any("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs), "no page was shown"
END
