#!/usr/bin/env bash
# Every formatter, linter and type checker: lint.sh CACHE
set -euo pipefail

python=$1/python/bin
node=$1/node/node_modules
mapfile -t c_files < <(find src tests -name '*.[ch]')
jdk=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")

clang-format --dry-run --Werror "${c_files[@]}"
printf '%s\n' "${c_files[@]}" | grep '\.c$' | xargs -P "$(nproc)" -I {} clang-tidy --quiet {} -- -std=c11 -Isrc \
    -isystem "$jdk/include" -isystem "$jdk/include/linux" -D_GNU_SOURCE -DJPLUMB_VERSION='"0"' -DVIEWER_PAGE='""' \
    -DPROBE_FOLDER='""' -DPROCESSOR_HEADER="\"arch/$(uname -m)/machine.h\"" -fno-caret-diagnostics \
    -Xclang -analyzer-config -Xclang max-nodes=40000 # its default would take minutes more
javac -Xlint:all,-path -Werror -proc:none -d build/lint -cp "$1/jars/*" java/jplumb/*.java tests/workloads/*.java \
    tests/workloads/*/*.java tests/judges/*.java # those for later JDKs are linted as the tests compile them
"$python/ruff" check --no-cache .
"$python/ruff" format --no-cache --check .
"$python/mypy" bench
NODE_PATH=$node "$node/.bin/eslint" --config viewer/eslint.config.cjs viewer
"$node/.bin/tsc" --allowJs --checkJs --strict --noEmit --target es2022 viewer/*.js
shellcheck scripts/*.sh .ci/run
if command -v go >/dev/null; then
    go -C tests/judges/profilejudge vet .
    go -C tests/workloads/soak/golibrary vet .
fi
