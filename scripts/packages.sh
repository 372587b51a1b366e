#!/usr/bin/env bash
# Makes the tarball, the .deb and the jar in build/packages: packages.sh CACHE
set -euo pipefail
cd "$(dirname "$0")/.."

build() {
    local folder=$1
    shift
    # shellcheck disable=SC2086 # the flags are words
    cmake -S . -B "$folder" -DCMAKE_RULE_MESSAGES=OFF ${CMAKE_FLAGS:-} "$@" >/dev/null
    cmake --build "$folder" --parallel "$(nproc)" -- --no-print-directory --quiet
}

# The agent is built against glibc 2.17, to load in the JVM of any container. The headers of libiberty and xxHash
# are the machine's. -B and -L keep the compiler from taking the machine's C library after all.
old=$1/sysroot/$(uname -m)-conda-linux-gnu/sysroot
build build/old-glibc -DJPLUMB_AGENT_ONLY=ON \
    -DCMAKE_C_FLAGS="--sysroot=$old -idirafter /usr/include -B$old/usr/lib64 -L$old/usr/lib64 -L$old/lib64"
objcopy --strip-debug build/old-glibc/lib/libjplumb.so

build build/release -DJPLUMB_AGENT="$PWD/build/old-glibc/lib/libjplumb.so"
rm -rf build/packages
(cd build/release && cpack -B ../packages >/dev/null)
rm -r build/packages/_CPack_Packages
cp build/release/lib/jplumb.jar build/packages
ls build/packages/*
