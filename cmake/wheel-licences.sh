#!/usr/bin/env bash
# wheel-licences.sh FOLDER PROGRAM LIBRARY...
# Copies the licences of the libraries that are named, and of all that the program loads, from their Debian packages.
set -euo pipefail
folder=$1 program=$2

if ! command -v dpkg-query >/dev/null; then
    echo "Without dpkg, the libraries' licences are not gathered: add them before you pass this wheel on." >&2
    exit 0
fi

mapfile -t loaded < <(ldd "$program" | sed -n 's|.* => \(/.*\) (0x.*|\1|p')
# dpkg may know a file under /lib that lies in /usr/lib.
mapfile -t patterns < <(realpath "${@:3}" "${loaded[@]}" | sed 's|^/usr||; s|^|*|' | sort -u)
owners=$(dpkg-query --search "${patterns[@]}") ||
    echo "Add the licences of the libraries above before you pass this wheel on." >&2

mkdir -p "$folder"
cut -d: -f1 <<<"$owners" | sort -u | while read -r package; do
    notice=/usr/share/doc/$package/copyright
    [[ $package != libc6* && -e $notice ]] || continue # the C library is always the user's own
    cp "$notice" "$folder/$package.txt"
    # A notice only points to the text of a common licence.
    for common in /usr/share/common-licenses/*; do
        if grep -qw "$common" "$notice"; then cp "$common" "$folder"; fi
    done
done
