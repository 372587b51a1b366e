#!/usr/bin/env bash
# Fuzzes the reader: fuzz.sh SECONDS
# It starts from a few small recordings of ours and one of the JDK's. Any files put in build/fuzz/corpus are used too.
set -euo pipefail

cd build/fuzz
mkdir -p corpus
../bin/jplumb run --quiet -i 20ms -f ours.jfr -- java -XX:StartFlightRecording=settings=profile,filename=jdk.jfr \
    -Devents=true ../../tests/workloads/Mix.java 0.3 >/dev/null
../bin/jplumb convert --from -100ms ours.jfr corpus/ours.jfr
../bin/jplumb convert --from -700ms --to -650ms jdk.jfr corpus/jdk.jfr
javac -d . ../../tests/workloads/{TwoLoops,Contention,Allocations}.java
../bin/jplumb run --quiet -i 5ms --cstack no --prevent no -f code.jfr -- java TwoLoops 0.5 0.1 >/dev/null
../bin/jplumb convert --raw --from -150ms code.jfr corpus/code.jfr
../bin/jplumb run --quiet --all --wall 20ms --alloc 64k --cstack no --codesize 0 -f corpus/kinds.jfr -- \
    java -Xmx32m -cp . Contention platform 2 >/dev/null
../bin/jplumb run --quiet --live --alloc 2m --chunktime 1s -f corpus/live.jfr -- java -cp . Allocations slow 5 >/dev/null
printf 'a/B.c_[j];d::e;[f] 12\r\ng 3\n' >corpus/stacks
setarch -R bin/fuzz_reader -max_total_time="$1" -max_len=200000 -timeout=10 -verbosity=0 -print_final_stats=1 corpus 2>&1 |
    sed '/^###### Recommended/,/^###### End/d'
