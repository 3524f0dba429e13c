#!/usr/bin/env bash
# Builds the CPU trainer for Windows and for aarch64 Linux, and checks under wine and qemu that it gives Linux's bits.
#
#   scripts/cross-check.sh [windows|arm] [PYTEST_OPTION]...
#   scripts/cross-check.sh base
#
# Without a platform it takes both. `base` only compiles base/ for Windows, which takes seconds.
# It runs on Debian 12 for x86-64, and installs what it lacks. The platforms' libraries are kept in
# ~/.cache/isv-trainer-cross, or the folder that TRAINER_CROSS_CACHE names.
# It leaves build-windows/packages/*.zip and build-arm/bin/trainer.
# TRAINER names the Linux trainer to compare with; without it, one is built in build-native.
#
# Exit status: 0 where every check passed, 1 where one failed, and 77 where one could not be run.
#
# Example: scripts/cross-check.sh windows
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
# shellcheck source=scripts/cross-libraries.bash
source "$root/scripts/cross-libraries.bash"
help_if_asked "$@"
if [[ -n ${TRAINER:-} ]]; then TRAINER=$(realpath "$TRAINER"); fi
cd "$root"

# Between these two, a failure means that the check could not be run.
preparing() { trap 'say "Skipped: $platform could not be prepared. See above, or $cache/$platform.log"; exit 77' EXIT; }
prepared() { trap - EXIT; }

# build FOLDER [CMAKE_OPTION]...
build() {
    cmake -S . -B "$1" --log-level=ERROR -DTRAINER_CUDA=OFF -DTRAINER_TESTS=OFF -DTRAINER_WERROR=ON "${@:2}"
    cmake --build "$1" --target trainer
}

compile_windows_base() {
    preparing
    need gcc-mingw-w64-x86-64-win32 libjson-c-dev
    prepared
    # json-c's headers are the same for both systems.
    headers=$(mktemp -d)
    trap 'rm -rf "$headers"' EXIT
    ln -s /usr/include/json-c "$headers"
    find base -name '*.c' ! -path '*/posix/*' -print0 |
        xargs -0 -n 1 x86_64-w64-mingw32-gcc -c -o /dev/null -std=c11 -I. -isystem "$headers" \
            -D__USE_MINGW_ANSI_STDIO=1 -Wall -Wextra -Wpedantic -Wshadow -Werror
    say "base/ compiles for Windows"
}

check_platform() {
    local program=build-$platform/bin/trainer gconv=GCONV_PATH=$cache/arm/gconv emulator
    preparing
    need "${build_tools[@]}" dpkg-dev
    need_python
    if [[ $platform == windows ]]; then
        need gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev wine wine64
        program+=.exe
        emulator=wine
        mkdir -p "$cache"
        # A server that outlasts the checks, or each would start wine's services anew and wait for their pipes.
        wineboot --init &>"$cache/$platform.log"
        wineserver --wait
        wineserver --persistent=60
        wineboot &>"$cache/$platform.log"
        [[ $(wine cmd /c echo ready) == ready* ]]
    else
        need gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
        emulator="qemu-aarch64 -L /usr/aarch64-linux-gnu -E ${gconv@Q}"
    fi
    need_libraries "$platform"
    prepared

    [[ -n ${TRAINER:-} ]] || build build-native
    build "build-$platform" --toolchain "cmake/toolchains/$platform.cmake" -DTRAINER_STATIC=ON \
        -DCMAKE_FIND_ROOT_PATH="$cache/$platform" -DCMAKE_PREFIX_PATH=/
    if [[ $platform == windows ]]; then
        cpack --config build-windows/CPackConfig.cmake >/dev/null
        if ! grep -qw fma /proc/cpuinfo; then
            say "Skipped: the Windows trainer needs FMA, which this CPU lacks"
            exit 77
        fi
    fi
    LC_ALL=C.UTF-8 TRAINER=${TRAINER:-build-native/bin/trainer} CROSS_TRAINER=$root/$program CROSS_EMULATOR=$emulator \
        python -m pytest -q tests/cross/check_platform.py "$@" || exit 1
}

platform=${1:-}
case $platform in
windows | arm) check_platform "${@:2}" ;;
base) compile_windows_base ;;
"" | -*)
    worst=0
    for platform in windows arm; do
        status=0
        scripts/cross-check.sh "$platform" "$@" || status=$?
        if ((status && worst != 1)); then worst=$((status == 77 ? 77 : 1)); fi
    done
    exit "$worst"
    ;;
*) die "unknown platform $platform: see --help" ;;
esac
