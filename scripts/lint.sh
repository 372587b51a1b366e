#!/usr/bin/env bash
# Every formatter, linter and type checker: lint.sh CACHE
set -euo pipefail

python=$1/python/bin
node=$1/node/node_modules
mapfile -t c_files < <(find src tests -name '*.[ch]')
jdk=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")

clang-format --dry-run --Werror "${c_files[@]}"
# tidy PROCESSOR: for the files on standard input. The analyser's default limit would take minutes more.
tidy() {
    xargs -P "$(nproc)" -I {} clang-tidy --quiet {} -- --target="$1-linux-gnu" -std=c11 -Isrc -idirafter /usr/include \
        -isystem "$jdk/include" -isystem "$jdk/include/linux" -D_GNU_SOURCE -DJPLUMB_VERSION='"0"' -DVIEWER_PAGE='""' \
        -DPROBE_FOLDER='""' -DPROCESSOR_HEADER="\"arch/$1/machine.h\"" -fno-caret-diagnostics \
        -Xclang -analyzer-config -Xclang max-nodes=40000
}
printf '%s\n' "${c_files[@]}" | grep '\.c$' | grep -v '^src/arch/.*/' | tidy "$(uname -m)"
for processor in x86_64 aarch64; do find "src/arch/$processor" -name '*.c' | tidy "$processor"; done
javac -Xlint:all,-path -Werror -proc:none -d build/lint -cp "$1/jars/*" java/jplumb/*.java tests/workloads/*.java \
    tests/workloads/*/*.java tests/judges/*.java # those for later JDKs are linted as the tests compile them
"$python/ruff" check --no-cache .
"$python/ruff" format --no-cache --check .
"$python/mypy" bench
NODE_PATH=$node "$node/.bin/eslint" --config viewer/eslint.config.cjs viewer
"$node/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2022 viewer/*.js
shellcheck --external-sources scripts/*.sh .ci/run
if command -v go >/dev/null; then
    go -C tests/judges/profilejudge vet .
    go -C tests/workloads/soak/golibrary vet .
fi
