# shellcheck shell=bash disable=SC2154 # root is setup.bash's
# Sourced after setup.bash: puts the libraries for another platform into $cache/windows or $cache/arm, once.

cache=${TRAINER_CROSS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/isv-trainer-cross}
export WINEPREFIX=$cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='

# apt with lists of its own, so that the machine's sources and architectures stay as they are.
private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$cache/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o Dir::State::Lists="$cache/apt/lists" -o Dir::Cache="$cache/apt" -o APT::Architectures::=arm64 \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

# fetch_lists TYPE OPTIONS RELEASE...: of the Debian mirror that this machine uses.
fetch_lists() {
    local mirror release
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || return 1
    mkdir -p "$cache/apt/lists/partial"
    for release in "${@:3}"; do
        echo "$1 [$2 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main"
    done >"$cache/apt/sources.list"
    private_apt update
}

arm_libraries() {
    fetch_lists deb arch=arm64 bookworm
    private_apt download {libhdf5-dev,libaec-dev,libinih-dev,libjson-c-dev,zlib1g-dev}:arm64
    for package in *.deb; do dpkg-deb -x "$package" "$cache/arm"; done
    # iconv's modules, which every Arm system has and the cross compiler's C library lacks.
    private_apt download libc6:arm64
    dpkg-deb -x libc6_*.deb libc
    mv libc/usr/lib/aarch64-linux-gnu/gconv "$cache/arm"
}

# configure_for_windows SOURCE_FOLDER [CMAKE_OPTION]...
configure_for_windows() {
    mkdir "$1/made"
    # From inside that folder, where HDF5 looks for what its trial programs write.
    env -C "$1/made" cmake .. --toolchain "$root/cmake/toolchains/windows.cmake" -DBUILD_SHARED_LIBS=OFF \
        -DBUILD_TESTING=OFF -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE='-O1 -DNDEBUG -w' \
        -DCMAKE_INSTALL_PREFIX="$cache/windows" "${@:2}"
}

# Debian has zlib for mingw. The others are built from its source packages.
windows_libraries() {
    local package to=$cache/windows
    fetch_lists deb-src '' bookworm trixie
    private_apt source --download-only hdf5/bookworm json-c/bookworm libinih/trixie
    mkdir -p "$to"/{include,lib,licences}
    for package in hdf5 json-c libinih; do dpkg-source -x "$package"_*.dsc "$package"; done
    cp hdf5/COPYING "$to/licences/hdf5.txt"
    cp json-c/COPYING "$to/licences/json-c.txt"
    cp libinih/LICENSE.txt "$to/licences/inih.txt"

    x86_64-w64-mingw32-gcc -O2 -c libinih/ini.c
    x86_64-w64-mingw32-ar rcs "$to/lib/libinih.a" ini.o
    cp libinih/ini.h "$to/include"

    configure_for_windows json-c -DDISABLE_WERROR=ON
    cmake --build json-c/made --target install

    sed -i '/<sys\/wait.h>/d' hdf5/src/H5private.h # which mingw lacks, and the library does not use
    # HDF5 runs programs of its own while it builds, which wine does.
    configure_for_windows hdf5 -DHDF5_BUILD_{TOOLS,UTILS,EXAMPLES,HL_LIB,CPP_LIB}=OFF -DHDF5_NO_PACKAGES=ON \
        -DHDF5_ENABLE_{Z_LIB,SZIP}_SUPPORT=OFF -DHDF5_DISABLE_COMPILER_WARNINGS=ON
    cmake --build hdf5/made --target install
}

# need_libraries windows|arm. Run it in the foreground of a shell with `set -e`, which a test of its status turns off.
need_libraries() {
    [[ ! -e $cache/$1/done ]] || return 0
    say "Preparing the libraries for $1 in $cache, with a log in $1.log there"
    rm -rf "${cache:?}/$1" "$cache/$1-work"
    mkdir -p "$cache/$1" "$cache/$1-work"
    (
        cd "$cache/$1-work" || exit
        "$1_libraries"
    ) &>"$cache/$1.log"
    rm -rf "$cache/$1-work"
    touch "$cache/$1/done"
}
