import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Jobs at a fixed rate, each on a thread of its own, that do two equal pieces of work. Prints the CPU time of each
 * piece. With a period of 0, one thread never rests, and changes between the pieces by the clock.
 *
 * Usage: Periodic PERIOD_MILLIS BURST_MICROS THREADS SECONDS
 */
public class Periodic {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final AtomicLong FIRST = new AtomicLong();
    private static final AtomicLong SECOND = new AtomicLong();
    private static volatile long sink;

    public static void main(String[] args) throws Exception {
        long period = Long.parseLong(args[0]) * 1_000_000;
        long half = Long.parseLong(args[1]) * 500;
        int threads = Integer.parseInt(args[2]);
        long end = System.nanoTime() + (long) (Double.parseDouble(args[3]) * 1e9);
        long rounds = half * roundsPerMilli() / 1_000_000;
        ScheduledExecutorService[] pools = new ScheduledExecutorService[period == 0 ? 0 : threads];
        for (int i = 0; i < pools.length; i++) {
            pools[i] = Executors.newSingleThreadScheduledExecutor();
            pools[i].scheduleAtFixedRate(() -> job(rounds), period * i / threads, period, TimeUnit.NANOSECONDS);
        }
        while (period == 0 && System.nanoTime() < end) {
            byTheClock(half);
        }
        TimeUnit.NANOSECONDS.sleep(end - System.nanoTime());
        for (ScheduledExecutorService pool : pools) {
            pool.shutdown();
            pool.awaitTermination(1, TimeUnit.MINUTES);
        }
        System.out.println("first_us=" + FIRST.get() / 1000 + " second_us=" + SECOND.get() / 1000);
    }

    private static long roundsPerMilli() {
        burn(30_000);
        long start = THREADS.getCurrentThreadCpuTime();
        burn(30_000);
        return 30_000L * 1_000_000 / (THREADS.getCurrentThreadCpuTime() - start);
    }

    private static void job(long rounds) {
        long start = THREADS.getCurrentThreadCpuTime();
        first(rounds);
        long middle = THREADS.getCurrentThreadCpuTime();
        second(rounds);
        FIRST.addAndGet(middle - start);
        SECOND.addAndGet(THREADS.getCurrentThreadCpuTime() - middle);
    }

    private static void byTheClock(long half) {
        long start = THREADS.getCurrentThreadCpuTime();
        while (System.nanoTime() / half % 2 == 0) {
            first(10);
        }
        long middle = THREADS.getCurrentThreadCpuTime();
        while (System.nanoTime() / half % 2 != 0) {
            second(10);
        }
        FIRST.addAndGet(middle - start);
        SECOND.addAndGet(THREADS.getCurrentThreadCpuTime() - middle);
    }

    private static void first(long rounds) {
        burn(rounds);
    }

    private static void second(long rounds) {
        burn(rounds);
    }

    private static void burn(long rounds) {
        for (long round = 0; round < rounds; round++) {
            slice();
        }
    }

    private static void slice() {
        long x = sink | 1;
        for (int i = 0; i < 1000; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        sink = x;
    }
}
