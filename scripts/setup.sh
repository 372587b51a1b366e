#!/usr/bin/env bash
# Gets what one kind of work needs, and says what it installs:
#   setup.sh build|demo|test|soak|lint|packages|musl
#   setup.sh jdks|emulated VERSION...     JDKs for this processor, or for arm64 under qemu
#   setup.sh libraries PROCESSOR          for a cross build
# System packages come from apt. The rest goes into one folder, which is safe to delete.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
cache=${JPLUMB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/jplumb}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Each argument is PACKAGE:SIGN, where the sign of its presence is a command or a pattern of files.
need_packages() {
    local missing=() entry
    for entry in "$@"; do
        command -v "${entry#*:}" >/dev/null || compgen -G "${entry#*:}" >/dev/null || missing+=("${entry%%:*}")
    done
    [ ${#missing[@]} = 0 ] && return
    if ! command -v apt-get >/dev/null || { [ "$(id -u)" != 0 ] && ! command -v sudo >/dev/null; }; then
        echo "Please install these (the names are Debian's): ${missing[*]}" >&2
        exit 1
    fi
    echo "Installing ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# shellcheck source=scripts/debian.sh
. "$root/scripts/debian.sh"

need_jar() {
    local name version classifier
    IFS=: read -r _ name version _ classifier <<<"$1"
    [ -e "$cache/jars/$name-$version${classifier:+-$classifier}.jar" ] && return
    need_packages maven:mvn
    echo "Fetching $1"
    mvn -B -q dependency:copy -Dartifact="$1" -DoutputDirectory="$cache/jars" >/dev/null
}

# Fetches all that a POM of tests/workloads/services depends on, into a folder of the same name.
need_dependencies() {
    local pom=$root/tests/workloads/services/$1.xml into=$cache/services/$1
    cmp -s "$pom" "$into/pom.xml" && return
    need_packages maven:mvn
    echo "Fetching the libraries for $1"
    rm -rf "$into"
    mkdir -p "$into"
    cp "$pom" "$into/fetching.xml"
    mvn -B -q -f "$into/fetching.xml" dependency:copy-dependencies -DoutputDirectory="$into" >/dev/null
    mv "$into/fetching.xml" "$into/pom.xml"
}

has_jdk() {
    [ -e "$cache/jdk$1/bin/javac" ] || compgen -G "/usr/lib/jvm/*-$1-*/bin/javac" >/dev/null
}

need_jdk() {
    has_jdk "$1" && return
    if command -v micromamba >/dev/null; then
        echo "Installing JDK $1"
        micromamba create -q -y -p "$cache/jdk$1" -c conda-forge "openjdk=$1" >/dev/null
    elif apt-cache show "openjdk-$1-jdk-headless" >/dev/null 2>&1; then
        need_packages "openjdk-$1-jdk-headless:/usr/lib/jvm/java-$1-*/bin/javac"
    else
        echo "JDK $1 is missing, so its tests will be skipped. With micromamba on the PATH it is installed." >&2
    fi
}

JVM_LIBRARIES=(libc6 libstdc++6 libgcc-s1 zlib1g)

# Only Debian's unstable release has the newest JDKs. They need its C library, so their programs get its loader.
need_newest_jdk() {
    has_jdk "$1" && return
    local processor into home program
    processor=$(debian_name "$(uname -m)")
    into=$cache/debian/$processor
    home=$into/usr/lib/jvm/java-$1-openjdk-$processor
    need_packages patchelf:patchelf
    debian_unpack sid "$processor" "$into" "${JVM_LIBRARIES[@]}" "openjdk-$1"-{jre,jdk}-headless
    for program in "$home"/bin/* "$home/lib/jspawnhelper"; do
        patchelf --set-interpreter "$(echo "$into/usr/lib/$(uname -m)-linux-gnu"/ld-linux-*.so.?)" "$program"
        patchelf --force-rpath --set-rpath "$home/lib:$into/usr/lib/$(uname -m)-linux-gnu" "$program"
    done
    ln -sfn "$home" "$cache/jdk$1"
}

# emulate ROOT PROGRAM SCRIPT: writes a script that runs an arm64 program under qemu. QEMU_CPU=max gives it SVE and
# pointer authentication, and is slower.
emulate() {
    debian_unpack sid amd64 "$cache/debian/qemu" qemu-user
    mkdir -p "$(dirname "$3")"
    # shellcheck disable=SC2016 # it is the script's variable
    printf '#!/bin/sh\nexec "%s" -cpu "${QEMU_CPU:-neoverse-n1}" -L "%s" "%s" "$@"\n' \
        "$cache/debian/qemu/usr/bin/qemu-aarch64" "$1" "$2" >"$3"
    chmod +x "$3"
}

# JDK 17 is Debian 12's, so that an older C library is tested too.
need_emulated_jdk() {
    local release=sid folder=$cache/aarch64/jdk$1 into home program
    [ -e "$folder/bin/javac" ] && return
    [ "$1" != 17 ] || release=bookworm
    into=$cache/debian/$release-arm64
    home=$into/usr/lib/jvm/java-$1-openjdk-arm64
    debian_unpack "$release" arm64 "$into" "${JVM_LIBRARIES[@]}" "openjdk-$1"-{jre,jdk}-headless
    mkdir -p "$folder"
    ln -sfn "$home/lib" "$folder/lib"
    for program in java jar jcmd javac; do emulate "$into" "$home/bin/$program" "$folder/bin/$program"; done
}

need_python_packages() {
    cmp -s "$root/tests/requirements.txt" "$cache/python/requirements.txt" && return
    need_packages "python3-venv:/usr/lib/python3*/ensurepip"
    echo "Installing Python packages"
    python3 -m venv "$cache/python"
    "$cache/python/bin/pip" install -q -r "$root/tests/requirements.txt"
    cp "$root/tests/requirements.txt" "$cache/python/"
}

# Ubuntu's Chromium is a snap, which can't read /tmp, so there Playwright gets its own. So is its Firefox.
need_browsers() {
    if grep -qs '^ID=debian' /etc/os-release; then
        need_packages chromium:chromium firefox-esr:firefox-esr
        return
    fi
    if [ ! -e "$cache/has-browser" ]; then
        "$cache/python/bin/playwright" install --with-deps chromium && touch "$cache/has-browser"
    fi
    [ -e "$cache/firefox/bin/firefox" ] && return
    if command -v micromamba >/dev/null; then
        echo "Installing Firefox"
        micromamba create -q -y -p "$cache/firefox" -c conda-forge firefox >/dev/null
    else
        echo "Firefox is missing, so its tests will be skipped. With micromamba on the PATH it is installed." >&2
    fi
}

need_old_glibc() {
    [ -e "$cache/sysroot-$1" ] && return
    if ! command -v micromamba >/dev/null; then
        echo "Packages need the headers of glibc 2.17. With micromamba on the PATH they are installed." >&2
        exit 1
    fi
    echo "Installing the headers and libraries of glibc 2.17 for $1"
    micromamba create -q -y -p "$cache/sysroot-$1" -c conda-forge "sysroot_linux-${1/x86_/}=2.17" >/dev/null
}

debian_name() {
    if [ "$1" = x86_64 ]; then echo amd64; else echo arm64; fi
}

need_compiler() {
    [ "$1" = "$(uname -m)" ] || need_packages "gcc-${1/_/-}-linux-gnu:$1-linux-gnu-gcc" \
        "libc6-dev-$(debian_name "$1")-cross:/usr/$1-linux-gnu/include/stdio.h"
}

# The libraries that we link, as Debian 12 has them for a processor.
need_libraries() {
    need_compiler "$1"
    debian_unpack bookworm "$(debian_name "$1")" "$cache/debian/libraries-$1" libarchive13 libcurl4 zlib1g \
        lib{iberty,xxhash,capstone,archive,curl4-openssl,ssl,zstd,lz4,lzma,bz2,acl1}-dev nettle-dev zlib1g-dev \
        "${@:2}"
}

# Debian's libcurl needs Kerberos, which can't be linked statically. So this builds one with HTTP and TLS alone.
need_small_curl() {
    local into=$cache/debian/libraries-$1 work package
    [ -e "$into/small-curl/libcurl.a" ] && return
    need_packages dpkg-dev:dpkg-source
    # These have the licences of the static libraries.
    need_libraries "$1" libc6 libssl3 libzstd1 liblz4-1 liblzma5 libbz2-1.0 libacl1 libnettle8
    mkdir -p "$into/licences" "$into/small-curl"
    for package in libc6 libarchive13 libssl3 libzstd1 liblz4-1 liblzma5 libbz2-1.0 libacl1 libnettle8 zlib1g; do
        cp "$into/usr/share/doc/$package/copyright" "$into/licences/$package"
    done
    echo "Building libcurl for $1"
    work=$(mktemp -d)
    (cd "$work" && debian_apt trixie source source curl >/dev/null 2>&1)
    cp "$work"/curl-*/COPYING "$into/licences/libcurl"
    cmake -S "$work"/curl-*/ -B "$work/build" -DCMAKE_TOOLCHAIN_FILE="$root/packaging/toolchain.cmake" \
        -DJPLUMB_PROCESSOR="$1" -DJPLUMB_LIBRARIES="$into" -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_UNITY_BUILD=ON \
        -DCMAKE_C_FLAGS=-w -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DHTTP_ONLY=ON -DOPENSSL_USE_STATIC_LIBS=ON \
        -DCURL_DISABLE_{NETRC,OPENSSL_AUTO_LOAD_CONFIG}=ON -DCURL_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt \
        -D{BUILD_{SHARED_LIBS,CURL_EXE,TESTING,EXAMPLES,LIBCURL_DOCS,MISC_DOCS},USE_{LIBIDN2,NGHTTP2}}=OFF \
        -DCURL_{USE_PKGCONFIG,USE_LIBPSL,USE_LIBSSH2,BROTLI,ZSTD,ZLIB}=OFF >/dev/null
    cmake --build "$work/build" --parallel "$(nproc)" >/dev/null
    cp "$work/build/lib/libcurl.a" "$into/small-curl"
    rm -r "$work"
}

need_go_judges() {
    [ "$cache/go/profilejudge" -nt "$root/tests/judges/profilejudge/main.go" ] && return
    if ! command -v go >/dev/null; then
        echo "Go is missing, so the tests of pprof, OTLP, push and a Go library will be skipped." >&2
        return
    fi
    echo "Building the readers of pprof and OTLP files"
    go -C "$root/tests/judges/profilejudge" build -buildvcs=false -o "$cache/go/profilejudge" .
}

need_packages gcc:cc libc6-dev:/usr/include/stdio.h cmake:cmake default-jdk-headless:javac \
    libiberty-dev:/usr/include/libiberty/demangle.h libxxhash-dev:/usr/include/xxhash.h \
    libarchive-dev:/usr/include/archive.h libcapstone-dev:/usr/include/capstone/capstone.h \
    "libcurl4-openssl-dev:/usr/include/*/curl/curl.h" zlib1g-dev:/usr/include/zlib.h

case $1 in
demo)
    need_jar org.apache.commons:commons-math3:3.6.1:jar:sources
    ;;
test)
    need_packages libcmocka-dev:/usr/include/cmocka.h binutils:nm util-linux:unshare zstd:zstd lz4:lz4 openssl:openssl \
        musl-tools:musl-gcc groff-base:groff zsh:zsh fish:fish time:/usr/bin/time \
        "libjemalloc2:/usr/lib/*/libjemalloc.so.2" "libtcmalloc-minimal4:/usr/lib/*/libtcmalloc_minimal.so.4"
    for version in 8 11 17 21 25; do need_jdk "$version"; done
    for jar in org.apache.commons:commons-math3:3.6.1:jar:sources org.openjdk.jmc:common:9.1.2 \
        org.openjdk.jmc:flightrecorder{,.rules,.rules.jdk}:9.1.2 org.lz4:lz4-java:1.8.0 tools.profiler:jfr-converter:4.5 \
        tools.profiler:async-profiler:4.5 com.h2database:h2:2.2.224 org.mozilla:rhino:1.7.15 \
        org.mozilla:rhino-engine:1.7.15 org.openjdk.jmh:jmh-core:1.37 \
        org.openjdk.jmh:jmh-generator-annprocess:1.37 net.sf.jopt-simple:jopt-simple:5.0.4 \
        org.apache.commons:commons-math3:3.6.1 org.eclipse.jetty:jetty-{server,http,io,util}:12.1.15 \
        org.slf4j:slf4j-api:2.0.17 net.java.dev.jna:jna:5.17.0 com.datadoghq:ddprof:1.22.0 \
        org.rocksdb:rocksdbjni:10.2.1:jar:linux64; do
        need_jar "$jar"
    done
    for name in spring javax kotlin; do need_dependencies "$name"; done
    need_python_packages
    need_browsers
    need_go_judges
    ;;
jdks)
    for version in "${@:2}"; do
        if [ "$version" -le 25 ]; then need_jdk "$version"; else need_newest_jdk "$version"; fi
    done
    ;;
emulated)
    for version in "${@:2}"; do need_emulated_jdk "$version"; done
    emulate / "$root/build/aarch64/bin/jplumb" "$root/build/aarch64/bin/emulated/jplumb"
    ;;
soak)
    for jar in org.scala-lang:scala-{compiler,library,reflect}:2.13.18; do need_jar "$jar"; done
    ;;
packages)
    need_packages file:file patchelf:patchelf
    for processor in x86_64 aarch64; do
        need_old_glibc "$processor"
        need_small_curl "$processor"
    done
    ;;
musl)
    debian_unpack sid amd64 "$cache/debian/qemu" qemu-user
    debian_unpack bookworm amd64 "$cache/debian/musl-x86_64" musl
    debian_unpack bookworm arm64 "$cache/debian/musl-aarch64" musl
    ;;
libraries)
    need_libraries "$2"
    ;;
lint)
    need_packages clang:clang "libclang-rt-dev:/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.fuzzer-*" \
        clang-format:clang-format clang-tidy:clang-tidy shellcheck:shellcheck npm:npm
    for processor in x86_64 aarch64; do need_compiler "$processor"; done
    need_python_packages
    [ -e "$cache/node/node_modules/.bin/tsc" ] ||
        npm install --silent --prefix "$cache/node" typescript@5 eslint@9 @eslint/js@9
    ;;
esac
