#!/usr/bin/env bash
# Installs what the build lacks, and builds build/bin/trainer: for every supported GPU where nvcc is found.
#
#   scripts/build.sh [--local] [CMAKE_OPTION]...
#
#   --local   build for this machine's GPUs alone, or for the CPU alone where it has none, which is quicker
#
# Example: scripts/build.sh -DTRAINER_CUDA=ON
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
help_if_asked "$@"

# The values of TRAINER_CUDA_ARCHS that serve this machine's cards, joined by semicolons.
local_architectures() {
    local capability
    { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } | while read -r capability; do
        case $capability in
        8.9) echo 89 ;;
        8.?) echo 80 ;;
        9.0) echo 90a ;;
        10.?) printf '%s\n' 100 ptx75 ;; # the PTX serves where nvcc is too old to know the card
        12.?) printf '%s\n' 120 ptx75 ;;
        7.5 | [1-9][0-9].?) echo ptx75 ;;
        esac
    done | sort -u | paste -sd ';'
}

options=(-DTRAINER_CUDA=AUTO -UTRAINER_CUDA_ARCHS -DTRAINER_TESTS=OFF)
if [[ ${1:-} == --local ]]; then
    shift
    architectures=$(local_architectures)
    if [[ -z $architectures ]]; then
        say "No usable GPU here, so this build is for the CPU alone. scripts/build.sh builds for other machines' GPUs."
        options+=(-DTRAINER_CUDA=OFF)
    else
        command -v nvcc >/dev/null || say "This machine has a GPU but no nvcc: install CUDA 12 or later to use it."
        options+=("-DTRAINER_CUDA_ARCHS=$architectures")
    fi
fi

need "${build_tools[@]}"
cmake -S "$root" -B "$root/build" --log-level=NOTICE "${options[@]}" "$@"
cmake --build "$root/build"
