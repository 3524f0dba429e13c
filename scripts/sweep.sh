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

  --slurm                  submit a job array that is requeued when interrupted, and the report as a dependent job
  --sbatch OPTION          a word for sbatch; may be repeated
  --report-sbatch OPTION   the same for the report's job, which then takes only the account from --sbatch
  --shards N               parts to cut the sweep into (default: one for each GPU or core; with --slurm, $slurm_shards)
  --prior-trials N         for the report: configurations tried on these bars before
  --no-report              leave out the report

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
sweep=() sbatch_options=() report_sbatch=() report_options=()

parse() {
    while (($#)); do
        [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
        case $1 in
        -h | --help) usage && exit 0 ;;
        --slurm) slurm=true ;;
        --no-report) report=false ;;
        --dry-run) dry_run=true ;;
        --force) refuse "--force would let one shard undo another's work: give it to trainer sweep, or choose another --out" ;;
        --config | --seeds | --grid | --set | --out | --sbatch | --report-sbatch | --shards | --prior-trials)
            (($# > 1)) || refuse "$1 needs a value"
            take "$1" "$2"
            shift
            ;;
        *) refuse "unknown option $1: see --help" ;;
        esac
        shift
    done
    [[ -n $out ]] || refuse "--out is missing: see --help"
    $slurm || ((${#sbatch_options[@]} + ${#report_sbatch[@]} == 0)) || refuse "options for sbatch need --slurm"
}

take() {
    case $1 in
    --out) out=$(realpath -ms -- "$2") ;;
    --sbatch) sbatch_options+=("$2") ;;
    --report-sbatch) report_sbatch+=("$2") ;;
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
            # Every shard would bind its threads to the same first cores.
            unset OMP_PROC_BIND OMP_PLACES GOMP_CPU_AFFINITY KMP_AFFINITY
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

# Reads sbatch's words as it does, into `names` (long, and "" for a value) and `values`, an entry for each word.
read_sbatch_options() {
    local index word next name value
    names=() values=()
    for index in "${!sbatch_options[@]}"; do
        word=${sbatch_options[index]} next=${sbatch_options[index + 1]:-}
        case $word in
        --*=*) name=${word%%=*} value=${word#*=} ;;
        --* | -?) name=$word value=$next ;;
        -*) name=${word:0:2} value=${word:2} ;;
        *) name="" value="" ;;
        esac
        case $name in # a long name may be cut short
        -p | --part*) name=--partition ;;
        -A | --acco*) name=--account ;;
        -G) name=--gpus ;;
        --tres-p*) name=--tres-per-task ;;
        esac
        names+=("$name") values+=("$value")
    done
}

# sbatch_value NAME FALLBACK: the last one given.
sbatch_value() {
    local index value=$2
    for index in "${!names[@]}"; do [[ ${names[index]} != "$1" ]] || value=${values[index]}; done
    echo "$value"
}

# Whether a list such as tmpdisk:10G,gpu:a100:2 or cpu=4,gres/gpu=1 names GPUs, or shares of them.
names_gpus() { [[ ,$1, =~ ,(gres[:/])?(gpu|shard|mps)[,:=] ]]; }

asks_for_gpus() {
    [[ " ${names[*]}" == *" --gpus"* ]] ||
        [[ -n ${SBATCH_GPUS:-}${SBATCH_GPUS_PER_NODE:-}${SBATCH_GPUS_PER_SOCKET:-}${SBATCH_GPUS_PER_TASK:-} ]] ||
        names_gpus "$(sbatch_value --gres "${SBATCH_GRES:-}")" ||
        names_gpus "$(sbatch_value --tres-per-task "${SBATCH_TRES_PER_TASK:-}")"
}

# Sets `partition_has_gpus` for where the shards go, and `has_default` where the cluster has a default partition.
read_partitions() {
    local wanted partition gres
    wanted=$(sbatch_value --partition "${SBATCH_PARTITION:-}")
    partition_has_gpus=false has_default=false
    while read -r partition gres; do
        [[ $partition != *\* ]] || has_default=true
        if [[ ,$wanted, == *,"${partition%\*}",* || (-z $wanted && $partition == *\*) ]] && names_gpus "$gres"; then
            partition_has_gpus=true
        fi
    done < <(env -u SINFO_PARTITION sinfo --all --noheader --format '%P %G')
}

# Whether the report's job takes over that option of the shards'. A GPU partition may refuse a job without a GPU.
suits_report() {
    [[ $1 != --account ]] || return 0
    ((${#report_sbatch[@]} == 0)) || return 1
    case $1 in
    --gres* | --gpu* | --*-per-gpu | --tres-* | -a | --array | -d | --dep*) return 1 ;;
    --partition | -q | --qos | -C | --constr* | -w | --nodel* | --res* | --exclus*)
        ! { $partition_has_gpus && $has_default; }
        ;;
    esac
}

submit_report() {
    local index keep=false options=()
    for index in "${!names[@]}"; do
        if [[ -n ${names[index]} ]]; then # a value goes with its option
            keep=true
            suits_report "${names[index]}" || keep=false
        fi
        ! $keep || options+=("${sbatch_options[index]}")
    done
    unset "${!SBATCH_GPU@}" "${!SBATCH_GRES@}" "${!SBATCH_TRES@}" SBATCH_CPUS_PER_GPU SBATCH_MEM_PER_GPU
    suits_report --partition || unset SBATCH_PARTITION SBATCH_QOS SBATCH_CONSTRAINT SBATCH_RESERVATION
    # After any ending, since the report names what failed or is missing.
    submit report.log --job-name=trainer-report "--dependency=afterany:$1" "${options[@]}" "${report_sbatch[@]}" \
        "$scripts/slurm-job.sh" 0 "$scripts/report.py" "$out" "${report_options[@]}"
}

run_on_slurm() {
    command -v sbatch >/dev/null || refuse "--slurm needs sbatch, which is not on PATH"
    [[ $out != *\\* ]] || refuse "Slurm cannot write logs to a path with a backslash: $out"
    local array job gres gpu=()
    : "${shards:=$slurm_shards}"
    shards=$((shards < runs ? shards : runs))
    read_sbatch_options
    read_partitions
    gres=$(sbatch_value --gres "${SBATCH_GRES:-}")
    if [[ $device != cpu && $gres != none ]] && $partition_has_gpus && ! asks_for_gpus; then
        gpu=("--gres=${gres:+$gres,}gpu:1") # a later --gres takes the place of an earlier one
    fi
    mkdir -p "$out/logs"
    array=$(submit shard-%a.log --job-name=trainer-sweep "--array=1-$shards" --signal=B:USR1@60 \
        "${sbatch_options[@]}" "${gpu[@]}" "$scripts/slurm-job.sh" "$shards" "$trainer" sweep "${sweep[@]}" --out "$out")
    echo "job $array: $shards shards, with logs in $out/logs"
    $report || return 0
    job=$(submit_report "$array")
    echo "job $job: the report, whose verdict will be in $out/logs/report.log"
}

parse "$@"
trainer=$(find_trainer)
if $dry_run; then exec "$trainer" sweep "${sweep[@]}" --out "$out" --dry-run; fi
read_plan
if $slurm; then run_on_slurm; else run_here; fi
