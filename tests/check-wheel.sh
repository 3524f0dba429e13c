#!/usr/bin/env bash
# Packs a build that has TRAINER_STATIC into a wheel, installs that, and uses it and the notebook outside the checkout.
#
#   tests/check-wheel.sh BUILD_DIR
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/../scripts/setup.bash"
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

# A new environment, which borrows the wheel's dependencies from the tests' own.
python -m venv --without-pip user
echo "$libraries" >"$(echo user/lib/python*/site-packages)/borrowed.pth"
unset TRAINER PYTHONPATH
PATH=$work/user/bin:$PATH
python -m pip install -q --disable-pip-version-check --no-index ./*.whl
bundle=$(echo "$work"/user/lib/python*/site-packages/isv_trainer/bundle)

if readelf -d "$bundle/trainer" | grep NEEDED | grep -vE '\[(lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.|ld-linux)'; then
    die "the wheel's trainer needs libraries that a user may lack"
fi
for command in trainer trainer-sweep trainer-report trainer-ablation; do
    [[ $("user/bin/$command" --help) == *[Ee]xample* ]] || die "$command --help gives no example"
done

say "The wheel: a sweep from a Parquet file, and its report"
python - <<'END'
import numpy as np, pandas as pd
close = 100 * np.exp(np.random.default_rng(1).normal(0, 0.002, 4000).cumsum())
opening = np.r_[100, close[:-1]]
prices = {"open": opening, "high": np.maximum(opening, close), "low": np.minimum(opening, close), "close": close}
pd.DataFrame(prices, pd.date_range("2024-01-01", periods=4000, freq="h")).to_parquet("bars.parquet")
END
trainer-sweep --config /dev/null --set data.file=bars.parquet --seeds 1-2 --out sweep \
    --set run.epochs=1 --set train.steps_per_epoch=8 --set train.envs=32 --set train.batch=32
grep -q '"missing": \[\]' sweep/report.json || die "the sweep left runs unfinished"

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
