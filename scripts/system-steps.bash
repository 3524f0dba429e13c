# shellcheck shell=bash
# What check-systems.sh does inside a root: prepare_ROOT once as root, and step_NAME as an ordinary user.
# SYSTEM is the Debian release, and COMMIT is the one in /source.git.
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/setup.bash"
# shellcheck source=scripts/try-package.bash
source "$(dirname "$0")/try-package.bash"
wheels=/wheels/$COMMIT

add_packages() {
    apt_get update
    apt_get install -y --no-install-recommends "$@"
}

# conda_environment FOLDER PACKAGE...
conda_environment() { micromamba create -q -y -p "$1" --override-channels -c conda-forge "${@:2}"; }

# Debian 11's own Python and CMake are too old. Only the commands are linked, so conda's libraries stay out of sight.
add_oldest_tools() {
    MAMBA_ROOT_PREFIX=/home/user/.cache/mamba-root conda_environment /opt/oldest python=3.10 "$@"
    local command
    for command in /opt/oldest/bin/{python3,cmake,ctest}; do
        if [[ -e $command ]]; then ln -sf "$command" /usr/local/bin; fi
    done
}

add_python() {
    if ((SYSTEM == 11)); then add_oldest_tools; else add_packages python3-venv; fi
}

allow_sudo() {
    add_packages git sudo
    printf '%s\n' 'user ALL=NOPASSWD: ALL' 'Defaults !fqdn, env_keep += "http_proxy https_proxy no_proxy"' \
        >/etc/sudoers.d/user
}

# As slim containers do.
remove_iconv_modules() { rm -rf /usr/lib/*/gconv; }

prepare_checkout() {
    allow_sudo
    if ((SYSTEM == 11)); then add_oldest_tools cmake=3.22; fi
}

prepare_builder() {
    allow_sudo
    add_python
}

prepare_bare() {
    add_python
    remove_iconv_modules
}

prepare_conda() {
    need tzdata
    remove_iconv_modules
}

enter_checkout() {
    [[ -d isv-trainer ]] || git clone -q /source.git isv-trainer
    cd isv-trainer
    git fetch -q
    git checkout -q --force --detach "$COMMIT"
}

enter_venv() {
    [[ -x venv/bin/pip ]] || python3 -m venv venv
    PATH=$HOME/venv/bin:$PATH
}

step_demo() {
    enter_checkout
    rm -rf runs
    scripts/demo.sh
}

step_test() {
    enter_checkout
    scripts/test.sh
}

step_pip() {
    local packages
    read -ra packages < <(git -C /source.git show "$COMMIT:docs/install.md" | sed -n 's/^ *sudo apt-get install //p')
    add_packages "${packages[@]}"
    enter_venv
    pip uninstall -q -y isv-trainer
    pip install git+file:///source.git
    try_package
}

step_wheel() {
    enter_venv
    enter_checkout
    rm -rf build-wheel "${wheels:?}/$SYSTEM"
    pip install -q auditwheel patchelf
    pip wheel --no-deps . -w build-wheel
    auditwheel repair build-wheel/*.whl -w "$wheels/$SYSTEM"
    check_wheel_contents "$wheels/$SYSTEM"/*.whl
}

# A wheel must serve the system that built it, and every later one.
try_wheels() {
    [[ -d $wheels/$SYSTEM ]] || die "there is no wheel of this commit yet: run the steps pip and wheel first"
    local wheel builder
    for wheel in "$wheels"/*/*.whl; do
        builder=$(basename "${wheel%/*}")
        ((builder <= SYSTEM)) || continue
        say "The wheel from Debian $builder"
        pip uninstall -q -y isv-trainer
        pip install --only-binary :all: "$wheel"
        try_package
    done
}

step_bare() {
    enter_venv
    try_wheels
}

step_conda() {
    [[ -x conda/bin/pip ]] || conda_environment "$HOME/conda" python pip
    set +u # which conda's activation does not bear
    eval "$(micromamba shell activate --shell bash "$HOME/conda")"
    set -u
    try_wheels
}

cd
"$1"
