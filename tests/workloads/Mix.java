import java.util.ArrayList;
import java.util.List;
import java.util.function.LongUnaryOperator;

/**
 * Splits its time between `first`, `second` and a lambda, allocates, and contends for a lock.
 *
 * Usage: Mix SECONDS [PERCENT]   (how much work `second` does, where 100 is usual)
 */
public class Mix {
    private static final Object LOCK = new Object();
    private static volatile long sink;
    private static volatile Object kept;

    public static void main(String[] args) throws InterruptedException {
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        int percent = args.length > 1 ? Integer.parseInt(args[1]) : 100;
        LongUnaryOperator third = x -> {
            for (int i = 0; i < 20_000; i++) {
                x ^= x << 13;
                x ^= x >>> 7;
            }
            return x;
        };
        if (Boolean.getBoolean("events")) {
            allocateAndContend();
        }
        while (System.nanoTime() < end) {
            sink = third.applyAsLong(second(first(sink | 1, 50_000), 300 * percent));
        }
    }

    private static long first(long x, int rounds) {
        for (int i = 0; i < rounds; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        return x;
    }

    private static long second(long x, int rounds) {
        for (int i = 0; i < rounds; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        return x;
    }

    private static void allocateAndContend() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            threads.add(new Thread(Mix::holdLock, "holder-" + i));
            threads.get(i).start();
        }
        for (int i = 0; i < 20_000; i++) {
            kept = new byte[10_000];
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private static void holdLock() {
        synchronized (LOCK) {
            try {
                Thread.sleep(100);
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }
    }
}
