#!/usr/bin/env bash
# Follows the README and the manual as a new user would, in clean roots of several Debian releases. It needs root.
#
#   scripts/check-systems.sh [--systems LIST] [--steps LIST] [--commit REVISION] [--mirror URL] [--fresh]
#
#   --systems   of 11,12,13; all unless given
#   --steps     of those below; all unless given
#   --commit    what to check; HEAD unless given, so changes that are not committed are left out
#   --mirror    Debian's archive; the one that this machine's apt uses unless given
#   --fresh     start from clean roots again, rather than from what the last run installed and built
#
#   step    root       does
#   demo    checkout   scripts/demo.sh
#   test    checkout   scripts/test.sh
#   pip     builder    installs the manual's packages, then `pip install git+file://`, and trains
#   wheel   builder    makes the wheel with auditwheel, and checks its tag and its licences
#   bare    bare       trains from the wheels of this system and the older ones, with Python alone and no sudo
#   conda   conda      the same in a conda environment, in a root with no Python of its own
#
# Debian 11 gets Python 3.10 and CMake 3.22 from conda-forge, which are the oldest that the project takes. That and the
# conda step need micromamba on PATH. The roots use this machine's proxies, certificates, pip index and .condarc.
# Roots, downloads, wheels and logs are kept in ~/.cache/isv-trainer-systems, or the folder that TRAINER_SYSTEMS_CACHE
# names. Each system takes about 7 GB.
#
# Example: scripts/check-systems.sh --systems 13 --steps pip,wheel,bare
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
help_if_asked "$@"

declare -A suites=([11]=bullseye [12]=bookworm [13]=trixie)
declare -A roots=([demo]=checkout [test]=checkout [pip]=builder [wheel]=builder [bare]=bare [conda]=conda)
cache=$(realpath -m "${TRAINER_SYSTEMS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/isv-trainer-systems}")
user_id=1000

systems=(11 12 13) steps=(demo test pip wheel bare conda) revision=HEAD mirror='' fresh=false
while (($#)); do
    if [[ $1 == --fresh ]]; then
        fresh=true
        shift
        continue
    fi
    [[ -n ${2:-} ]] || die "$1 is unknown or lacks its value: see --help"
    case $1 in
    --systems) IFS=, read -ra systems <<<"$2" ;;
    --steps) IFS=, read -ra steps <<<"$2" ;;
    --commit) revision=$2 ;;
    --mirror) mirror=$2 ;;
    *) die "unknown option $1: see --help" ;;
    esac
    shift 2
done
for system in "${systems[@]}"; do [[ -v suites[$system] ]] || die "unknown system $system: see --help"; done
for step in "${steps[@]}"; do [[ -v roots[$step] ]] || die "unknown step $step: see --help"; done
((EUID == 0)) || die "making and entering a root needs root: run this through sudo"
commit=$(git -C "$root" rev-parse --verify --quiet "$revision^{commit}") || die "$revision is not a commit"
need debootstrap
mirror=${mirror:-$(debian_mirror)}
[[ -n $mirror ]] || die "apt knows no Debian mirror here: run apt-get update, or give --mirror"

# make_root SYSTEM FOLDER: a copy of the system's smallest installation, which is itself made only once.
make_root() {
    local base=$cache/$1/base
    if [[ ! -d $base ]]; then
        rm -rf "$base.new"
        unshare --mount debootstrap --variant=minbase --cache-dir="$cache/debs" "${suites[$1]}" "$base.new" "$mirror"
        mv "$base.new" "$base"
    fi
    rm -rf "$2.new"
    cp -a "$base" "$2.new"
    chroot "$2.new" useradd --create-home --uid "$user_id" user
    mv "$2.new" "$2"
}

# share_settings FOLDER: lets a root reach packages as this machine does.
share_settings() {
    cp --remove-destination /etc/{hosts,resolv.conf} "$1/etc"
    cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$1/etc/host-certificates.crt"
    echo "deb $mirror ${suites[$system]} main" >"$1/etc/apt/sources.list"
    apt-config dump Acquire::http Acquire::https >"$1/etc/apt/apt.conf.d/host"
    echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/quick"
    {
        echo '[global]'
        { python3 -m pip config list || true; } |
            sed -nE "s/^[^.]+\.((extra-)?index-url|trusted-host|proxy)='(.*)'$/\1 = \3/p" |
            sort -su -k1,1 # the first of each key, which is the environment's
    } >"$1/etc/pip.conf"
    if [[ -e ~/.condarc ]]; then install -D ~/.condarc "$1/etc/conda/.condarc"; fi
    if command -v micromamba >/dev/null; then install "$(command -v micromamba)" "$1/usr/local/bin"; fi
    install -D -t "$1/opt/steps" "$root"/scripts/{setup,system-steps,try-package}.bash
}

# enter FOLDER USER FUNCTION: calls one of system-steps.bash. Its mounts and its processes end with it.
enter() {
    local variables=(HOME="/home/user" LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin
        {SSL_CERT_FILE,PIP_CERT,MAMBA_SSL_VERIFY}"=/etc/host-certificates.crt" SYSTEM="$system" COMMIT="$commit"
        PIP_COMPILE=false PIP_DISABLE_PIP_VERSION_CHECK=1 MAMBA_ROOT_PREFIX=/home/user/.cache/mamba)
    local name
    for name in {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY CONDA_CHANNEL_ALIAS CMAKE_BUILD_PARALLEL_LEVEL; do
        if [[ -v $name ]]; then variables+=("$name=${!name}"); fi
    done
    # shellcheck disable=SC2016 # for the inner shell
    unshare --mount --pid --fork --kill-child bash -ec '
        mount -t proc proc "$1/proc"
        mount -t tmpfs tmpfs "$1/dev/shm"
        mount -t devpts -o newinstance,ptmxmode=666 devpts "$1/dev/pts"
        mount --bind "$2/debs" "$1/var/cache/apt/archives"
        mount --bind -o X-mount.mkdir "$2/$3/downloads" "$1/home/user/.cache"
        mount --bind -o X-mount.mkdir "$2/source.git" "$1/source.git"
        mount --bind -o X-mount.mkdir "$2/wheels" "$1/wheels"
        chroot --userspec="$4" "$1" env -i "${@:5}"
        exit # and so stay as process 1, which reaps orphans' - "$1" "$cache" "$system" "$2:$2" "${variables[@]}" \
        bash /opt/steps/system-steps.bash "$3" </dev/null
}

run_step() {
    local folder=$cache/$system/${roots[$step]}
    [[ -d $folder ]] || make_root "$system" "$folder"
    share_settings "$folder"
    if [[ ! -e $folder/prepared ]]; then
        enter "$folder" root "prepare_${roots[$step]}"
        touch "$folder/prepared"
    fi
    enter "$folder" user "step_$step"
}

mkdir -p "$cache"/{debs,logs}
chmod 700 "$cache" # the roots hold setuid programs and pip's settings
exec {lock}>"$cache/lock"
flock --nonblock "$lock" || die "another check is using $cache"
rm -rf "$cache/source.git"
git init -q --bare --initial-branch=checked "$cache/source.git"
git -C "$root" push -q --no-verify "$cache/source.git" "$commit:refs/heads/checked"
chown -R "$user_id" "$cache/source.git"
install -d -o "$user_id" "$cache/wheels"

passed=0 failed=0
for system in "${systems[@]}"; do
    install -d -o "$user_id" "$cache/$system/downloads"
    for step in "${steps[@]}"; do
        if $fresh; then rm -rf "${cache:?}/$system/${roots[$step]}"; fi
    done
    for step in "${steps[@]}"; do
        log=$cache/logs/$system-$step.log
        TIMEFORMAT='%0R s, of which %0U + %0S s on the processor'
        # Not as a condition, which would turn `set -e` off inside.
        set +e
        took=$({ time { (set -e && run_step) &>"$log"; }; } 2>&1)
        status=$?
        set -e
        if ((status)); then
            failed=$((failed + 1))
            tail -n 15 "$log"
            say "Debian $system, $step: FAILED after $took. See $log"
        else
            passed=$((passed + 1))
            say "Debian $system, $step: passed in $took"
        fi
    done
done
echo "$passed passed, $failed failed"
((failed == 0))
