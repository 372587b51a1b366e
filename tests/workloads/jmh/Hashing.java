package jmh;

import org.openjdk.jmh.annotations.Benchmark;

/** A benchmark for JMH to profile. */
public class Hashing {
    @Benchmark
    public long mix() {
        long hash = System.nanoTime();
        for (int i = 0; i < 100_000; i++) {
            hash = hash * 31 ^ hash >>> 7;
        }
        return hash;
    }
}
