#!/usr/bin/env bash
# Spreads a sweep over this machine's GPUs or CPU cores, or over a Slurm cluster, and then writes its report.
set -euo pipefail

name=${0##*/}
scripts=$(dirname "$(realpath "$0")")

usage() {
    cat <<END
usage: $name [OPTION]... --config FILE --seeds LIST --out DIR [--grid KEY=A,B]... [--set KEY=VALUE]...

Spreads \`trainer sweep\` over this machine's GPUs, or else its CPU cores, and then writes the report.
Running it again finishes what is missing. --dry-run only shows what would be run.

  --slurm            submit a job array that is requeued when interrupted, and the report as a dependent job
  --sbatch OPTION    an option for sbatch, as one word; may be repeated
  --shards N         parts to cut the sweep into (default: one for each GPU or core; with --slurm, $slurm_shards)
  --prior-trials N   for the report: configurations tried on these bars before
  --no-report        leave out the report

example:
  $name --config configs/nq.ini --seeds 1-16 --set fold.count=4 --out runs/nq
  $name --slurm --sbatch --time=30 --config configs/nq.ini --seeds 1-64 --out runs/nq-64
END
}

say() { printf '%s: %s\n' "$name" "$*" >&2; }

refuse() {
    say "$@"
    exit 2
}

slurm=false report=true dry_run=false shards="" slurm_shards=4 out=""
sweep=() sbatch_options=() report_options=()

parse() {
    while (($#)); do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        case $1 in
        -h | --help) usage && exit 0 ;;
        --slurm) slurm=true ;;
        --no-report) report=false ;;
        --dry-run) dry_run=true ;;
        --force) refuse "--force would let one shard undo another's work: remove the folder, or choose another --out" ;;
        --config | --seeds | --grid | --set | --out | --sbatch | --shards | --prior-trials)
            (($# > 1)) || refuse "$1 needs a value"
            take "$1" "$2"
            shift
            ;;
        *) refuse "unknown option $1: see --help" ;;
        esac
        shift
    done
    [[ -n $out ]] || refuse "--out is missing: see --help"
    $slurm || ((${#sbatch_options[@]} == 0)) || refuse "--sbatch needs --slurm"
}

take() {
    case $1 in
    --out) out=$(realpath -ms -- "$2") ;;
    --sbatch) sbatch_options+=("$2") ;;
    --shards)
        [[ $2 =~ ^[1-9][0-9]{0,3}$ ]] || refuse "--shards takes a whole number from 1 to 9999, not '$2'"
        shards=$2
        ;;
    --prior-trials)
        [[ $2 =~ ^[0-9]{1,12}$ ]] || refuse "--prior-trials takes a whole number from 0 up, not '$2'"
        report_options=("$1" "$2")
        ;;
    *) sweep+=("$1" "$2") ;;
    esac
}

# $TRAINER, the checkout's build, the program installed with this script, or the one on PATH.
find_trainer() {
    local candidate candidates=("$scripts/../build/bin/trainer" "$scripts/../../../bin/trainer" trainer)
    [[ -z ${TRAINER:-} ]] || candidates=("$TRAINER")
    for candidate in "${candidates[@]}"; do
        if candidate=$(command -v "$candidate"); then realpath "$candidate" && return; fi
    done
    refuse "found no trainer${TRAINER:+ at $TRAINER}: build it with scripts/build.sh, or set TRAINER to its path"
}

# Sets `runs` and `device` from a dry run, which also refuses bad settings once rather than once for each shard.
read_plan() {
    local plan status=0
    plan=$("$trainer" sweep "${sweep[@]}" --out "$out" --dry-run 2>&1) || status=$?
    if ((status == 0)); then
        runs=$(sed -n "s/^Runs to train: [0-9]* of the sweep's //p" <<<"$plan")
        device=$(sed -n 's/^device = \([a-z0-9:]*\).*/\1/p' <<<"$plan")
        [[ -n $device ]] || device=cpu runs=1 # nothing is left to train
    elif $slurm && [[ ${plan##*$'\n'} == *"no GPU can be used"* ]]; then
        say "these settings need a GPU, so the nodes will check the rest of them"
        device=cuda runs=9999
    else
        echo "$plan" >&2
        exit "$status"
    fi
}

# What CUDA_VISIBLE_DEVICES must be for each usable GPU that run.device leaves open.
list_gpus() {
    [[ $device == auto || $device == cuda ]] || return 0
    local index visible
    IFS=, read -ra visible <<<"${CUDA_VISIBLE_DEVICES:-}"
    for index in $("$trainer" info | sed -n 's/^cuda:\([0-9]*\).*/\1/p'); do echo "${visible[index]:-$index}"; done
}

# Has the shards checkpoint, and exits with the given status once they have.
stop_shards() {
    trap '' INT TERM HUP
    local pid
    for pid in $(jobs -p); do kill -TERM "$pid" 2>/dev/null || true; done
    for pid in $(jobs -p); do wait "$pid" || true; done
    say "stopped: the same command goes on from here"
    exit "$1"
}

run_here() {
    local gpus cores shard pids=() status=0
    mapfile -t gpus < <(list_gpus)
    cores=$(nproc)
    [[ $device != cuda:* ]] || : "${shards:=1}"
    : "${shards:=$((${#gpus[@]} ? ${#gpus[@]} : cores))}"
    shards=$((shards < runs ? shards : runs))
    trap 'stop_shards 129' HUP
    trap 'stop_shards 130' INT
    trap 'stop_shards 143' TERM
    for ((shard = 1; shard <= shards; shard++)); do
        local environment=("OMP_NUM_THREADS=$((cores > shards ? cores / shards : 1))")
        ((${#gpus[@]} == 0)) || environment+=("CUDA_VISIBLE_DEVICES=${gpus[(shard - 1) % ${#gpus[@]}]}")
        (
            export "${environment[@]}"
            exec "$trainer" sweep "${sweep[@]}" --out "$out" --shard "$shard/$shards"
        ) > >(trap '' INT TERM HUP && exec sed -u "s|^|[$shard/$shards] |" >&2) 2>&1 &
        pids+=($!)
    done
    for shard in "${!pids[@]}"; do
        wait "${pids[shard]}" || { status=$? && say "shard $((shard + 1)) of $shards exited $status"; }
    done
    trap - INT TERM HUP
    if $report && ((status != 2)); then "$scripts/report.py" "$out" "${report_options[@]}"; fi
    return "$status"
}

# submit LOG [SBATCH_OPTION]... slurm-job.sh ARGUMENT...: prints the job's number.
submit() {
    local job
    job=$(sbatch --parsable --requeue --open-mode=append "--output=${out//%/%%}/logs/$1" "${@:2}") || return
    echo "${job%%;*}"
}

run_on_slurm() {
    command -v sbatch >/dev/null || refuse "--slurm needs sbatch, which is not on PATH"
    [[ $out != *\\* ]] || refuse "Slurm cannot write logs to a path with a backslash: $out"
    local array job gpu=() option report_job=()
    : "${shards:=$slurm_shards}"
    shards=$((shards < runs ? shards : runs))
    if [[ $device != cpu && ${sbatch_options[*]} != *--g[rp]* && $(sinfo -h -o %G) == *gpu* ]]; then
        gpu=(--gres=gpu:1)
    fi
    mkdir -p "$out/logs"
    array=$(submit shard-%a.log --job-name=trainer-sweep "--array=1-$shards" --signal=B:USR1@60 "${gpu[@]}" \
        "${sbatch_options[@]}" "$scripts/slurm-job.sh" "$shards" "$trainer" sweep "${sweep[@]}" --out "$out")
    echo "job $array: $shards shards, with logs in $out/logs"
    $report || return 0
    for option in "${sbatch_options[@]}"; do
        [[ $option =~ ^(--gres|--gpu|--.*-per-gpu|-G|--array|--dependency) ]] || report_job+=("$option")
    done
    # After any ending, since the report names what failed or is missing.
    job=$(submit report.log --job-name=trainer-report "--dependency=afterany:$array" "${report_job[@]}" \
        "$scripts/slurm-job.sh" 0 "$scripts/report.py" "$out" "${report_options[@]}")
    echo "job $job: the report, whose verdict will be in $out/logs/report.log"
}

parse "$@"
trainer=$(find_trainer)
if $dry_run; then exec "$trainer" sweep "${sweep[@]}" --out "$out" --dry-run; fi
read_plan
if $slurm; then run_on_slurm; else run_here; fi
