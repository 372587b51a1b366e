#!/usr/bin/env bash
# Profiles javac while it compiles Apache Commons Math, and makes a report of that: demo.sh CACHE
set -euo pipefail

jplumb=$PWD/build/bin/jplumb
rm -rf build/demo
mkdir -p build/demo/sources build/demo/classes
cd build/demo
(cd sources && jar xf "$1"/jars/commons-math3-*-sources.jar)
find sources -name '*.java' >sources.txt

echo "Profiling javac on $(wc -l <sources.txt) source files"
"$jplumb" run --interval 2ms --file javac.jfr -- javac -nowarn -encoding ISO-8859-1 -d classes @sources.txt
"$jplumb" convert --title "javac compiling Commons Math" javac.jfr javac.html
echo "The report is $PWD/javac.html"
