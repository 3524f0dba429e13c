# shellcheck shell=bash
# Sourced after setup.bash: the checks of a wheel that CI and check-systems.sh share.

# check_wheel_contents WHEEL: its tag names a glibc, and the licences of its libraries are inside.
check_wheel_contents() {
    local files library
    [[ $1 == *-py3-none-manylinux_* ]] || die "the tag of $1 does not say which glibc it needs"
    files=$(python -m zipfile --list "$1")
    for library in hdf5 json-c inih; do
        [[ $files == *.dist-info/licenses/libraries/lib$library* ]] || die "the wheel lacks the licence of $library"
    done
}

# Uses the package that is first on PATH, in a folder of its own.
try_package() (
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    for command in trainer trainer-sweep trainer-report trainer-ablation; do
        [[ $("$command" --help) == *[Ee]xample* ]] || die "$command --help gives no example"
    done

    say "A sweep from a Parquet file with a time zone, into a folder whose name is not ASCII, and its report"
    python - <<'END'
import numpy as np, pandas as pd
close = 100 * np.exp(np.random.default_rng(1).normal(0, 0.002, 4000).cumsum())
opening = np.r_[100, close[:-1]]
prices = {"open": opening, "high": np.maximum(opening, close), "low": np.minimum(opening, close), "close": close}
pd.DataFrame(prices, pd.date_range("2024-01-01", periods=4000, freq="h")).to_parquet("Zürich.parquet")
END
    trainer-sweep --config /dev/null --set data.file=Zürich.parquet --set data.timezone=Asia/Tokyo --seeds 1-2 \
        --out Zürich --set run.epochs=1 --set train.steps_per_epoch=8 --set train.envs=32 --set train.batch=32
    grep -q '"missing": \[\]' Zürich/report.json || die "the sweep left runs unfinished"
    grep -rq --include=summary.json Zürich.parquet Zürich || die "the summaries spell the file's name wrongly"
)
