#!/usr/bin/env bash
# Fuzzes each target for so long: fuzz.sh SECONDS [jfr] [collapsed] [classfile] [elf] [options] [text]
# Any files that are put in build/fuzz/corpus/TARGET are used too. FUZZ_SEED fixes libFuzzer's seed, unless it is 0.
set -euo pipefail

# A few small recordings of ours, and one of the JDK's.
seed_jfr() {
    ../bin/jplumb run --quiet -i 20ms -f ours.jfr -- java -XX:StartFlightRecording=settings=profile,filename=jdk.jfr \
        -Devents=true ../../tests/workloads/Mix.java 0.3 >/dev/null
    ../bin/jplumb convert --from -100ms ours.jfr "$1/ours.jfr"
    ../bin/jplumb convert --from -700ms --to -650ms jdk.jfr "$1/jdk.jfr"
    ../bin/jplumb run --quiet -i 5ms --cstack no --prevent no -f code.jfr -- java -cp classes TwoLoops 0.5 0.1 >/dev/null
    ../bin/jplumb convert --raw --from -150ms code.jfr "$1/code.jfr"
    ../bin/jplumb run --quiet --all --wall 20ms --alloc 64k --cstack no --codesize 0 -f "$1/kinds.jfr" -- \
        java -Xmx32m -cp classes Contention platform 2 >/dev/null
    ../bin/jplumb run --quiet --live --alloc 2m --chunktime 1s -f "$1/live.jfr" -- java -cp classes Allocations slow 5 >/dev/null
    echo 2 | ../bin/jplumb run --quiet --nativemem 1m --nativelock --live --roots --cstack no -j 8 -f "$1/memory.jfr" -- \
        java -cp classes HeapLeaks 0 >/dev/null
    ../bin/jplumb run --quiet --wall 20ms --lock --trace Service.askDatabase --cstack no -j 8 --codesize 0 \
        -f requests.jfr -- java -cp classes:../lib/jplumb.jar Service pool handed 60 >/dev/null
    ../bin/jplumb convert --from -400ms requests.jfr "$1/requests.jfr"
}

seed_collapsed() {
    printf 'a/B.c_[j];d::e;[f] 12\r\ng 3\n' >"$1/plain"
    printf '\xef\xbb\xbf[main tid=7];a.B.c:12_[i];read_[k] 1.5\n# note\n' >"$1/marked"
    printf '\xff\xfea\0;\0b\0 \0001\0\n\0' >"$1/utf-16"
}

# The last has a broken descriptor, in a constructor that needs a stack map only once it is rewritten.
seed_classfile() {
    cp classes/*.class ../../tests/fuzz/broken_descriptor.class "$1"
}

# Small libraries with unwind tables of several shapes. Some names in one are mangled.
seed_elf() {
    local flags=(-shared -fPIC -I ../../src -D_GNU_SOURCE -z noseparate-code)
    cc "${flags[@]}" -O2 -Dbuffer_printf=_ZN3jvm4HeapIiE6expandEPKcm -Dbuffer_free=_RNvCs1_4core4drop \
        ../../src/base/buffer.c -o "$1/mangled.so"
    cc "${flags[@]}" -O0 -mstackrealign -s ../../src/base/quantity.c -o "$1/stripped.so"
}

seed_options() {
    printf 'start,event=cpu,interval=1.5ms,wall,alloc=2m,lock=0,loop=1h,file=a%%,-%%t-%%n{3}-%%{HOME}.jfr' >"$1/recording"
    printf 'trace=a.B*.c(I)V:10ms,trace=*.<init>,title=a/Bc,log=c,filter=1-5;w*,all,rate=100/s' >"$1/patterns"
    ../bin/jplumb help --markdown | sed -n 's/^| .\([a-z-]*=\?\).*/"\1"/p' >options.dict
}

# The first letter chooses the parser, in the order of tests/fuzz/fuzz_text.c.
seed_text() {
    local seed number=0 z='\0\0\0\0\0\0\0' url=https://example.invalid
    local header="FLR\0\0\x02\0\0$z\x80$z\x5b$z\x44$z\x01$z\x40$z\x01\0\0\0\0\x3b\x9a\xca\0\0\0\0\x01"
    local records="\x17\0\0\0\x01jplumb.Ledger\0\0\0\0\0\x25\x01\x3c$z$z$z$z\0\0\0\0\0\0"
    for seed in \
        'a@file:JvmName("N") package a.b; /* c */ class D { "e\\"" } // f\r\npackage object g """h""" enum I' \
        'a\xff\xfec\0l\0a\0s\0s\0 \0\x3d\xd8\0\xde\n\0' \
        'bQUI=\xc0\x80\xed\xa0\xbd\xed\xb8\x80\xf0\x9f\x98\x80\xe2\x80\xae\x1b' \
        'c{"a": [{"key": 1}, "\\""], "key": 18446744073709551615}' \
        'd-1.5m\0+600s' 'd2026-03-01T14:05:00.25Z\x0014:10:00+00:00' \
        'ejava/util/*\n(a|b)\\d+[c-e]\0b12c' \
        'fcom.shop, org/a.*\0org/a/B.c_[j];com/shop/Cart.add_[j];java/util/List.add_[j] 3\n' \
        "g\0a=b\n#c\0\xef\xbb\xbfX-A: b\r\n\0$url:4318/a?b=c#d\0k=v%20w,l=m\0service.name=s\x00500\0gzip\0http/protobuf" \
        "g$url/ingest/\0\0\0\0\0\0\0\0\0user\0token\0tenant" \
        'h\x0a\x06\x08\x01\x12\x02no\x12\x03bad' \
        "i\x01$z\x02$z\x01$z\x03$z\x04" \
        "j$header$records$header$records" \
        'k0::/a/b\n3:cpu,cpuacct:/c\nUid:\t1\t2\n' 'k7 (a) b) S 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26' \
        'la/b c.jar d\0a/b c.jar\x0017.0.8+7' 'lorg.springframework.boot.loader.JarLauncher a\0b.jar:c' \
        'mExecuting VM operation: A (b)\0Executing safepoint VM operation: A (b) done\0Executing VM operation: Handshake' \
        'n1-5, 9;work*\0worker' \
        'o_ZN3jvm4HeapIiE6expandEPKcm.cold' 'o_RNvCs1_4core4drop' 'o_ZN4core3fmt5write17h0123456789abcdefE.llvm.1'; do
        number=$((number + 1))
        printf '%b' "$seed" >"$1/$number"
    done
}

fuzz() {
    local target=$1 program=$2 longest=$3
    mkdir -p "corpus/$target"
    "seed_$target" "corpus/$target"
    echo "Fuzzing $target"
    setarch -R "bin/fuzz_$program" -max_total_time="$seconds" -max_len="$longest" -timeout=10 -verbosity=0 \
        -print_final_stats=1 -print_funcs=0 -seed="${FUZZ_SEED:-0}" "${@:4}" "corpus/$target" 2>&1 |
        sed '/^###### Recommended/,/^###### End/d'
}

seconds=$1
cd build/fuzz
mkdir -p classes
javac -g -d classes -cp ../lib/jplumb.jar ../../tests/workloads/*.java
for target in "${@:2}"; do
    case $target in
    jfr) fuzz jfr reader 200000 ;;
    collapsed) fuzz collapsed reader 2000 ;;
    classfile) fuzz classfile classfile 20000 ;;
    elf) fuzz elf elf 30000 ;;
    options) fuzz options options 10000 -dict=options.dict ;;
    text) fuzz text text 5000 ;;
    *) echo "There is no fuzz target named $target" >&2 && exit 2 ;;
    esac
done
