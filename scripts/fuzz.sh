#!/usr/bin/env bash
# Fuzzes the reader: fuzz.sh SECONDS
# It starts from two small recordings of ours and one of the JDK's. Any files put in build/fuzz/corpus are used too.
set -euo pipefail

cd build/fuzz
mkdir -p corpus
../bin/jplumb run --quiet -i 20ms -f ours.jfr -- java -XX:StartFlightRecording=settings=profile,filename=jdk.jfr \
    -Devents=true ../../tests/workloads/Mix.java 0.3 >/dev/null
../bin/jplumb convert --from -100ms ours.jfr corpus/ours.jfr
../bin/jplumb convert --from -700ms --to -650ms jdk.jfr corpus/jdk.jfr
javac -d . ../../tests/workloads/TwoLoops.java
../bin/jplumb run --quiet -i 5ms --cstack no --prevent no -f code.jfr -- java TwoLoops 0.5 0.1 >/dev/null
../bin/jplumb convert --raw --from -150ms code.jfr corpus/code.jfr
printf 'a/B.c_[j];d::e;[f] 12\r\ng 3\n' >corpus/stacks
setarch -R bin/fuzz_reader -max_total_time="$1" -max_len=200000 -timeout=10 -verbosity=0 -print_final_stats=1 corpus 2>&1 |
    sed '/^###### Recommended/,/^###### End/d'
