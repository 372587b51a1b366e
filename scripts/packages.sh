#!/usr/bin/env bash
# Makes a tarball and a .deb for each processor, and the two jars, in build/packages: packages.sh CACHE
set -euo pipefail
cd "$(dirname "$0")/.."
cache=$1
agents=$PWD/build/agents
processors=(x86_64 aarch64)

# build PROCESSOR FOLDER FLAGS...
build() {
    local processor=$1 folder=$2
    shift 2
    # shellcheck disable=SC2086 # the flags are words
    cmake -S . -B "$folder" --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TOOLCHAIN_FILE=packaging/toolchain.cmake \
        -DJPLUMB_PROCESSOR="$processor" -DJPLUMB_LIBRARIES="$cache/debian/libraries-$processor" \
        ${CMAKE_FLAGS:-} "$@" >/dev/null
    cmake --build "$folder" --parallel "$(nproc)" -- --no-print-directory --quiet
}

# The agent is built against glibc 2.17, to load in the JVM of any container. -B and -L keep the compiler from
# taking the machine's C library after all. musl's loader stands in for each of glibc's libraries but the loader.
build_agent() {
    local old=$cache/sysroot-$1/$1-conda-linux-gnu/sysroot agent=$agents/$1/libjplumb.so
    build "$1" "build/old-glibc-$1" -DJPLUMB_AGENT_ONLY=ON -DCMAKE_C_FLAGS="--sysroot=$old \
        -isystem $old/usr/include -U_FORTIFY_SOURCE -B$old/usr/lib64 -L$old/usr/lib64 -L$old/lib64"
    mkdir -p "$agents/$1"
    "$1-linux-gnu-objcopy" --strip-debug "build/old-glibc-$1/lib/libjplumb.so" "$agent"
    patchelf --remove-needed "$(patchelf --print-needed "$agent" | grep ^ld-linux || echo none)" "$agent"
}

# The .deb uses the system's libraries, and so gets their updates. The tarball's programs need nothing.
pack() {
    local folder=build/release-$1 glibc
    build "$1" "$folder" -DJPLUMB_AGENTS="$agents" -DJPLUMB_HELP_COMMAND="$PWD/build/bin/jplumb" \
        -DJPLUMB_STATIC=OFF -DJPLUMB_STATIC_CURL=
    glibc=$("$1-linux-gnu-objdump" -T "$folder"/{bin,libexec}/* | grep -oP 'GLIBC_\K[\d.]+' | sort -V | tail -1)
    build "$1" "$folder" -DJPLUMB_GLIBC_VERSION="$glibc"
    (cd "$folder" && cpack -G DEB -B ../packages >/dev/null)
    build "$1" "$folder" -DJPLUMB_STATIC=ON -DJPLUMB_STATIC_CURL="$cache/debian/libraries-$1/small-curl/libcurl.a"
    (cd "$folder" && cpack -G TGZ -B ../packages >/dev/null)
    cp "$folder"/lib/jplumb{,-otel}.jar build/packages
}

rm -rf build/packages
for processor in "${processors[@]}"; do build_agent "$processor"; done
for processor in "${processors[@]}"; do pack "$processor"; done
rm -r build/packages/_CPack_Packages
ls build/packages/*
