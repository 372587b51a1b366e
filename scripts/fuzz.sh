#!/usr/bin/env bash
# Fuzzes each target for so long: fuzz.sh SECONDS [reader] [classfile]
# Any files that are put in build/fuzz/corpus or build/fuzz/classes are used too.
set -euo pipefail

# A few small recordings of ours, and one of the JDK's.
seed_reader() {
    mkdir -p corpus
    ../bin/jplumb run --quiet -i 20ms -f ours.jfr -- java -XX:StartFlightRecording=settings=profile,filename=jdk.jfr \
        -Devents=true ../../tests/workloads/Mix.java 0.3 >/dev/null
    ../bin/jplumb convert --from -100ms ours.jfr corpus/ours.jfr
    ../bin/jplumb convert --from -700ms --to -650ms jdk.jfr corpus/jdk.jfr
    ../bin/jplumb run --quiet -i 5ms --cstack no --prevent no -f code.jfr -- java -cp classes TwoLoops 0.5 0.1 >/dev/null
    ../bin/jplumb convert --raw --from -150ms code.jfr corpus/code.jfr
    ../bin/jplumb run --quiet --all --wall 20ms --alloc 64k --cstack no --codesize 0 -f corpus/kinds.jfr -- \
        java -Xmx32m -cp classes Contention platform 2 >/dev/null
    ../bin/jplumb run --quiet --live --alloc 2m --chunktime 1s -f corpus/live.jfr -- java -cp classes Allocations slow 5 >/dev/null
    printf 'a/B.c_[j];d::e;[f] 12\r\ng 3\n' >corpus/stacks
    ../bin/jplumb run --quiet --wall 20ms --lock --trace Service.askDatabase --cstack no -j 8 --codesize 0 \
        -f requests.jfr -- java -cp classes:../lib/jplumb.jar Service pool handed 60 >/dev/null
    ../bin/jplumb convert --from -400ms requests.jfr corpus/requests.jfr
}

fuzz() {
    setarch -R "bin/fuzz_$1" -max_total_time="$seconds" -max_len="$2" -timeout=10 -verbosity=0 -print_final_stats=1 "$3" 2>&1 |
        sed '/^###### Recommended/,/^###### End/d'
}

seconds=$1
cd build/fuzz
mkdir -p classes
javac -g -d classes -cp ../lib/jplumb.jar ../../tests/workloads/*.java
for target in "${@:2}"; do
    if [ "$target" = reader ]; then
        seed_reader
        fuzz reader 200000 corpus
    else
        fuzz classfile 20000 classes
    fi
done
