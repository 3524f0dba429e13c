#!/usr/bin/env bash
# Installs and packs a build, and uses all three from outside the checkout as a new user would.
#
#   tests/check-package.sh BUILD_DIR
#
# With CI=true the .deb is really installed, and removed afterwards. Otherwise it is only unpacked.
set -euo pipefail
# shellcheck source=scripts/setup.bash
source "$(dirname "$0")/../scripts/setup.bash"
help_if_asked "$@"
(($# == 1)) || die "name a build folder: see --help"
build=$(realpath "$1")
need dpkg-dev file python3-venv

work=$(mktemp -d)
installed=false
clean_up() {
    if $installed; then apt_get remove -y isv-trainer >/dev/null; fi
    rm -rf "$work"
}
trap clean_up EXIT
cd "$work"
cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null

cmake --install "$build" --prefix "$work/a prefix" >/dev/null
mkdir "an archive"
tar -xzf packages/*.tar.gz -C "an archive" --strip-components=1
if [[ ${CI:-} == true ]]; then
    prefix=/usr installed=true
    apt_get install -y --no-install-recommends -o APT::Sandbox::User=root ./packages/*.deb >/dev/null
else
    prefix=$work/deb/usr
    dpkg-deb -x packages/*.deb deb
    say "Skipped: installing the .deb through apt, which needs CI=true. It is unpacked instead."
fi

# as_user PREFIX COMMAND...: with nothing of the checkout or its Python environment in reach.
as_user() {
    local path=${PATH//"$venv/bin:"/}
    env -u TRAINER -u PYTHONPATH XDG_DATA_HOME="$work/data" PATH="$1/bin:$path" "${@:2}"
}

for each in "$prefix" "$work/an archive" "$work/a prefix"; do
    if readelf -d "$each/bin/trainer" | grep -E 'NEEDED.*lib(cuda|cudart|curand|nv)'; then
        die "the trainer would not start without CUDA's libraries"
    fi
    for command in trainer trainer-sweep trainer-report trainer-ablation; do
        [[ $(as_user "$each" "$command" --help) == *[Ee]xample* ]] || die "$command --help gives no example"
    done
    as_user "$each" trainer-sweep --config "$each/share/isv-trainer/configs/fold.ini" --set data.bars=8000 --seeds 1 \
        --out unused --dry-run >/dev/null
done

say "The .deb: the demo and its report"
as_user "$prefix" trainer --config "$prefix/share/isv-trainer/configs/fold.ini"
controllers=$(as_user "$prefix" trainer isv --check runs/fold-seed-1)
if grep '^warning' <<<"$controllers"; then die "the demo's ISV raises a warning"; fi
as_user "$prefix" trainer-report --setup runs/fold-seed-1
grep -q '<h2>Equity' runs/fold-seed-1/report.html || die "the demo's page has no equity chart"

say "The .tar.gz: a short sweep and its report"
as_user "$work/an archive" trainer-sweep --config "an archive/share/isv-trainer/configs/fold.ini" --seeds 1-2 \
    --set run.epochs=1 --set train.steps_per_epoch=8 --set data.bars=8000 --out sweep
grep -q '"missing": \[\]' sweep/report.json || die "the sweep left runs unfinished"
