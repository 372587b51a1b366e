import java.util.Arrays;
import java.util.Random;

/** A stream whose time is in the function that it maps. */
public class Streams {
    static long[] values = new Random(1).longs(512).toArray();
    static long total;

    static long hotMix(long x) {
        for (int round = 0; round < 40; round++) {
            x = (x ^ x >>> 31) * 0x9E3779B97F4A7C15L;
        }
        return x;
    }

    static void step(int i) {
        total += Arrays.stream(values).filter(x -> x != i).map(x -> Steps.control ? x : hotMix(x)).sum();
    }

    static void batch() {
        for (int i = 0; i < Steps.IN_A_BATCH; i++) {
            step(i & 63);
        }
    }

    public static void main(String[] args) {
        Steps.measure(Streams::batch, args);
    }
}
