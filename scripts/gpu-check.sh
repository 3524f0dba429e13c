#!/usr/bin/env bash
# Runs the checks that need a GPU on a finished build, and prints a short table. Each one's whole output goes to a log.
#
#   scripts/gpu-check.sh [CHECK]...
#
#   tests      the tests marked gpu                                         (these three unless some are named)
#   audit      the GPU against the CPU oracle
#   bench      the step's time: every shape, the portable kernels, fp32, the defaults, and baskets
#   peer       the same shapes in JAX, and the ratios to bench
#   learning   the learner's table: its share of the optimum on faint and planted markets
#   portfolios the ensemble of 5 seeds on real panels, planted stocks and faint markets
#   baskets    the same on baskets, and the time and memory of large ones
#   mirages    the verdict on random walks dressed as edges
#   gradients  the error of the worst bf16 gradient tensor, over 50 seeds and two batches
#   runs       the time and memory of whole runs, and a panel's fold beside LightGBM and JAX
#   sanitize   compute-sanitizer's memcheck, racecheck and initcheck on every kernel
#
# TRAINER names the binary (build/bin/trainer), TRAINER_LOGS the logs' folder (build/gpu-check), and TRAINER_SHARED the
# folder with the peers, the referee and the series (../shared), without which the checks that need it are skipped.
# TRAINER_PEERS may name a file that keeps the peers' shares for learning.
#
# Example: scripts/gpu-check.sh bench peer
# shellcheck disable=SC2317 # the checks are called by name
set -uo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
help_if_asked "$@"
export TRAINER=${TRAINER:-$root/build/bin/trainer} TRAINER_SHARED=${TRAINER_SHARED:-$root/../shared} PYTHONUNBUFFERED=1
logs=${TRAINER_LOGS:-$root/build/gpu-check}
PATH=$venv/bin:$PATH
shapes=(small standard large sweep narrow default)
skipped=77

needs_shared() {
    [[ -d $TRAINER_SHARED/$1 ]] && return
    echo "$TRAINER_SHARED/$1 is missing"
    return "$skipped"
}

check_tests() { TRAINER_REQUIRE_GPU=1 python3 -m pytest -q -p no:benchmark -n 12 --durations=5 -m gpu "$root/tests"; }
check_audit() { "$TRAINER" audit; }
check_learning() { needs_shared referee && python3 "$root/tests/bench/learning.py"; }
check_portfolios() { needs_shared data/panels && python3 "$root/tests/bench/portfolios.py"; }
check_baskets() { needs_shared markets && python3 "$root/tests/bench/baskets.py"; }
check_mirages() { needs_shared markets && python3 "$root/tests/bench/mirages.py" "$logs/mirages"; }
check_runs() {
    needs_shared data && python3 "$root/tests/bench/whole_runs.py" && python3 "$root/tests/bench/panel_peers.py"
}

# NAME [OPTION]...
bench_as() { "$TRAINER" bench "${@:2}" | sed "s/^trainer/$1/"; }
basket_of() { echo "--set=data.symbols=$(seq -s, -f S%g "$1")"; }

check_bench() {
    bench_as trainer && TRAINER_KERNELS=portable bench_as portable && bench_as basket-50 "$(basket_of 50)" &&
        bench_as fp32 --shape standard --set run.precision=fp32 &&
        bench_as memory --shape default --set data.memory=true &&
        bench_as basket-500 --shape default "$(basket_of 500)" --set data.bars=2_500_000
}

# The peers compile side by side, and a lock of their own lets one be timed at a time.
check_peer() {
    needs_shared peers || return
    for shape in "${shapes[@]}"; do
        XLA_PYTHON_CLIENT_PREALLOCATE=false python3 "$TRAINER_SHARED/peers/peer_jax.py" "$shape" &
    done | cat >"$logs/both.tsv"
    "$TRAINER" bench "${shapes[@]/#/--shape=}" 2>/dev/null >>"$logs/both.tsv" || return
    awk -F '\t' '$1 == "jax" { jax[$2] = $3 } $1 == "trainer" {
        if (!($2 in jax)) exit 1
        printf "%s: %.1f us against %.1f for JAX, %.2f times as fast\n", $2, $3, jax[$2], jax[$2] / $3 }' "$logs/both.tsv"
    local status=$?
    rm "$logs/both.tsv"
    return "$status"
}

# Counts the trials with a gradient beyond the audit's bound. It fails on any other check, or one that is not finite.
check_gradients() {
    printf '%s\n' run.seed={1..50}\ train.batch={4096,4001} |
        OMP_NUM_THREADS=1 xargs -L 1 -P "$(nproc)" "$(dirname "$TRAINER")/bench_gradients" | sort -g -k 5 | awk '
        $4 == "gradients" && $5 ~ /^[0-9]/ { print; errors[++trials] = 100 * $5; over += $1 != "ok"; next }
        $1 != "ok" { print; failed = 1 }
        END {
            printf "%d of %d trials have a tensor over 2%%; the worst tensor is off by %.2f%% in the median trial\n",
                over, trials, errors[int((trials + 1) / 2)]
            exit failed }'
}

# Tiny runs that between them launch every kernel: PRECISION KERNELS WIDTH ENVS BATCH RUNS [MARKET].
check_sanitize() {
    local scratch tool sizes precision kernels width envs batch runs market pids=() status=0
    scratch=$(mktemp -d)
    printf '[data]\nsynthetic = trend\nbars = 1000\n[fold]\nvalidation_end = 60.3%%\n' >"$scratch/single.ini"
    printf '[data]\nfile = %s\nsymbols = all\n' "$scratch/basket.csv" >"$scratch/basket.ini"
    awk -v OFS=, 'BEGIN { print "time,symbol,open,high,low,close"
        for (i = 0; i < 3000; i++) print 946684800 + 86400 * int(i / 3), "S" i % 3, 100, 102, 98, 100 + sin(i * i)
    }' >"$scratch/basket.csv"
    for tool in memcheck racecheck initcheck; do
        for sizes in "fp32 all 64 37 70 1" "bf16 all 64 300 2100 1" "bf16 all 64 37 250 34" "bf16 all 128 37 70 1" \
            "bf16 all 256 37 70 1" "bf16 all 256 300 12000 1" "bf16 all 512 37 70 1" "bf16 portable 256 300 2200 1" \
            "bf16 all 64 37 70 2 basket" "fp32 all 64 37 70 1 basket"; do
            read -r precision kernels width envs batch runs market <<<"$sizes"
            TRAINER_KERNELS=$kernels timeout -s KILL 300 compute-sanitizer --tool "$tool" --error-exitcode 1 \
                "$TRAINER" sweep --seeds "1-$runs" --config "$scratch/${market:-single}.ini" \
                --out "$scratch/$tool $sizes" --set "run.precision=$precision" --set "network.width=$width" \
                --set "train.envs=$envs" --set "train.batch=$batch" --set run.epochs=1 --set train.steps_per_epoch=2 \
                --set train.replay_steps=4 --set run.threads=1 2>&1 |
                sed -n "s/^========= \(.\)/$tool $sizes: \1/p" &
            pids+=($!)
        done
    done
    for pid in "${pids[@]}"; do wait "$pid" || status=1; done
    rm -r "$scratch"
    return "$status"
}

# The lines of a log that are worth a place in the table.
headlines() {
    case $1 in
    tests | audit) grep -E '^(FAIL|ERROR|SKIPPED|trainer:)|[0-9]+ (passed|failed)' ;;
    sanitize) grep SUMMARY | sort ;;
    gradients) grep -v '^ok' | tail -n 20 ;;
    peer) grep -E 'JAX|missing' ;;
    *) cat ;;
    esac
}

(($#)) || set -- tests audit bench
for name; do declare -F "check_$name" >/dev/null || die "there is no check called $name: see --help"; done
"$TRAINER" info | grep '^cuda:' || {
    say "Skipped: $("$TRAINER" info | tail -n 1)"
    exit "$skipped"
}
mkdir -p "$logs"
failed=0
for name; do
    started=$SECONDS
    "check_$name" >"$logs/$name.log" 2>&1
    case $? in
    0) outcome=ok ;;
    "$skipped") outcome=skipped ;;
    *) outcome=FAILED failed=1 ;;
    esac
    printf '%-9s %-8s %3d s\n' "$name" "$outcome" $((SECONDS - started))
    headlines "$name" <"$logs/$name.log" | head -n 50 | sed 's/^/    /'
done
exit "$failed"
