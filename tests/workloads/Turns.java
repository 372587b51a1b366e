import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Batches of tasks take turns at a lock, and their threads are idle until the next batch. A holder spends a quarter of
 * its time working, and the rest asleep.
 *
 * Usage: Turns monitor|lock platform|virtual BATCHES MICROS_HELD
 */
public class Turns {
    private static final Lock LOCK = new ReentrantLock();
    private static final AtomicLong SINK = new AtomicLong();

    public static void main(String[] args) throws Exception {
        ExecutorService pool = args[1].equals("virtual") ? Checkout.threads(args[1]) : Executors.newFixedThreadPool(6);
        long nanos = Long.parseLong(args[3]) * 1000;
        Future<?>[] tasks = new Future<?>[6];
        for (int batches = Integer.parseInt(args[2]); batches > 0; batches--) {
            for (int i = 0; i < tasks.length; i++) {
                tasks[i] = pool.submit(() -> args[0].equals("lock") ? withLock(nanos) : withMonitor(nanos));
            }
            for (Future<?> task : tasks) {
                task.get();
            }
        }
        pool.shutdown();
    }

    private static long withLock(long nanos) {
        LOCK.lock();
        try {
            hold(nanos);
        } finally {
            LOCK.unlock();
        }
        return afterwards(nanos);
    }

    private static long withMonitor(long nanos) {
        synchronized (SINK) {
            hold(nanos);
        }
        return afterwards(nanos);
    }

    private static void hold(long nanos) {
        work(nanos / 4);
        rest(nanos * 3 / 4);
    }

    private static long afterwards(long nanos) {
        rest(nanos);
        return 0;
    }

    private static void work(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end;) {
            SINK.incrementAndGet();
        }
    }

    private static void rest(long nanos) {
        for (long end = System.nanoTime() + nanos; System.nanoTime() < end;) {
            LockSupport.parkNanos(end - System.nanoTime());
        }
    }
}
