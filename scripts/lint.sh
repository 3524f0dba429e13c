#!/usr/bin/env bash
# Installs what is missing, and runs the formatters, the linters and the type checker. All run, even after one fails.
#
#   scripts/lint.sh [--fix]
#
#   --fix   first let the formatters and ruff rewrite what they can
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
help_if_asked "$@"
[[ $* == "" || $* == --fix ]] || die "unknown option $*: see --help"
cd "$root"

need "${build_tools[@]}" libcmocka-dev clang clang-format clang-tidy libomp-dev shellcheck
need_python

folders=(base kernels isv env checkpoints trainer tests)
mapfile -t c_files < <(find "${folders[@]}" -regex '.*\.\(c\|h\|cu\|cuh\)' | sort)
mapfile -t shell_files < <(find .ci cmake scripts tests -name '*.sh' -o -name '*.bash' -o -path .ci/run | sort)

if [[ $* == --fix ]]; then
    clang-format -i "${c_files[@]}"
    ruff check -q --fix-only .
    ruff format -q .
fi

# Each C file that the build compiles, with the flags that clang would get for it.
tidy() {
    # The analyser's own limit on the paths of one function takes three times as long, and a quarter of CI's time.
    local budget=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=75000})
    CC=clang cmake -S . -B build-clang --log-level=ERROR -DTRAINER_CUDA=OFF -DTRAINER_WERROR=ON >/dev/null || return
    sed -n 's/^ *"file": "\(.*\.c\)",\{0,1\}$/\1/p' build-clang/compile_commands.json | sort -u |
        xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build-clang --quiet "${budget[@]}" 2>&1 |
        sed '/^[0-9]* warnings* generated/d'
}

failed=()
check() {
    say "$1"
    "${@:2}" || failed+=("$1")
}

check clang-format clang-format --dry-run -Werror "${c_files[@]}"
check "ruff format" ruff format -q --check .
check "ruff check" ruff check -q .
check mypy mypy
check shellcheck shellcheck -x "${shell_files[@]}"
check clang-tidy tidy
((${#failed[@]} == 0)) || die "these found faults: ${failed[*]}"
