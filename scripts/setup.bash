# shellcheck shell=bash
# Sourced by the scripts that build and test: finds what is missing, and installs it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${TRAINER_VENV:-$root/.venv}
export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
if ! command -v nvcc >/dev/null && [[ -x /usr/local/cuda/bin/nvcc ]]; then PATH=$PATH:/usr/local/cuda/bin; fi

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# Prints the comment at the top of the calling script, and exits, where the first argument asks for help.
help_if_asked() {
    [[ ${1:-} == -h || ${1:-} == --help ]] || return 0
    sed -n '/^# shellcheck/d; 2,/^[^#]/s/^# \{0,1\}//p' "$0"
    exit 0
}

has_header() { "${CC:-cc}" -E -include "$1" -x c /dev/null; }
clang_links() { clang "$1" -x c -o /dev/null - <<<'int main(void) { return 0; }'; }

# Whether the machine has what a Debian package provides, wherever it came from.
provided() {
    case $1 in
    build-essential) has_header stdio.h && command -v c++ ;;
    ninja-build) command -v ninja ;;
    zlib1g-dev) has_header zlib.h ;;
    libhdf5-dev) command -v h5cc || has_header hdf5.h ;;
    libinih-dev) has_header ini.h ;;
    libjson-c-dev) has_header json-c/json.h ;;
    libcmocka-dev) has_header cmocka.h ;;
    libomp-dev) clang_links -fopenmp ;;
    libclang-rt-dev) clang_links -fsanitize=fuzzer ;;
    python3-venv) python3 -c 'import ensurepip, venv' ;;
    tzdata) [[ -e /usr/share/zoneinfo/America/New_York ]] ;;
    dpkg-dev) command -v dpkg-shlibdeps ;;
    slurm-client) command -v sbatch ;;
    iproute2) command -v ip ;;
    libaec-dev) has_header libaec.h ;;
    gcc-mingw-w64-x86-64-win32) command -v x86_64-w64-mingw32-gcc ;;
    libz-mingw-w64-dev) [[ -e /usr/x86_64-w64-mingw32/lib/libz.a ]] ;;
    wine64) [[ -x /usr/lib/wine/wine64 ]] ;;
    gcc-aarch64-linux-gnu) command -v aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) [[ -e /usr/aarch64-linux-gnu/include/stdio.h ]] ;;
    qemu-user) command -v qemu-aarch64 ;;
    slurmctld | slurmd) [[ -x /usr/sbin/$1 ]] ;;
    *) command -v "$1" ;;
    esac &>/dev/null
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# The Debian mirror that this machine uses, or nothing.
# shellcheck disable=SC2016 # apt's own placeholder
debian_mirror() { apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p; }

# need PACKAGE...: installs those that are missing on Debian or Ubuntu, and elsewhere names them.
need() {
    local package missing=()
    for package; do provided "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    command -v apt-get >/dev/null ||
        die "install your system's equivalents of these Debian packages, then run this again: ${missing[*]}"
    ((EUID == 0)) || command -v sudo >/dev/null || die "ask an administrator to run: apt-get install ${missing[*]}"
    say "Installing ${missing[*]}"
    apt_get update || say "Some package lists could not be refreshed; going on with those at hand"
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# shellcheck disable=SC2034 # for the scripts that source this
build_tools=(build-essential cmake ninja-build zlib1g-dev libhdf5-dev libinih-dev libjson-c-dev tzdata)

# Puts the tests' and linters' Python environment first on PATH. It is filled again when the requirements change.
need_python() {
    local wanted
    wanted=$(cat "$root"/{scripts,tests}/requirements.txt)
    if [[ $(cat "$venv/requirements.done" 2>/dev/null) != "$wanted" ]]; then
        need python3-venv
        python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
            die "the tests need Python 3.10 or later, and python3 is $(python3 --version)"
        say "Installing Python packages into $venv"
        python3 -m venv "$venv"
        "$venv/bin/python" -m pip install -q --disable-pip-version-check -r "$root/tests/requirements.txt"
        printf '%s\n' "$wanted" >"$venv/requirements.done"
    fi
    PATH=$venv/bin:$PATH
}

# A test reads the device code with cuobjdump and nvdisasm, which small installations of the toolkit leave out.
need_cuobjdump() {
    command -v nvcc >/dev/null || return 0
    local tool
    for tool in cuobjdump nvdisasm; do
        command -v "$tool" >/dev/null && continue
        say "Installing NVIDIA's $tool into $venv"
        "$venv/bin/python" -m pip install -q --disable-pip-version-check "nvidia-cuda-$tool"
        ln -s "$(find "$venv/lib" -type f -name "$tool" -print -quit)" "$venv/bin/$tool"
    done
}
