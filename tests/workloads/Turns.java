import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Batches of tasks take turns at a lock, and their threads are idle until the next batch. A holder spends a quarter of
 * its time working, and the rest asleep. Prints how long the others waited during each of the two.
 *
 * Usage: Turns monitor|lock platform|virtual BATCHES MICROS_HELD
 */
public class Turns {
    private static final Lock LOCK = new ReentrantLock();
    private static final AtomicLong SINK = new AtomicLong();

    /** When a task asked for the lock, got it, ended its work, and ended its sleep. */
    private static final class Turn {
        final long asked = System.nanoTime();
        long began, worked, rested;

        long waitedBetween(long from, long to) {
            return Math.max(Math.min(to, began) - Math.max(from, asked), 0);
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = args[1].equals("virtual") ? Checkout.threads(args[1]) : Executors.newFixedThreadPool(6);
        long nanos = Long.parseLong(args[3]) * 1000;
        long duringWork = 0, duringRest = 0;
        for (int batches = Integer.parseInt(args[2]); batches > 0; batches--) {
            List<Future<Turn>> tasks = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                tasks.add(pool.submit(() -> args[0].equals("lock") ? withLock(nanos) : withMonitor(nanos)));
            }
            for (Future<Turn> holding : tasks) {
                for (Future<Turn> waiting : tasks) {
                    Turn holder = holding.get(), waiter = waiting.get();
                    duringWork += waiter.waitedBetween(holder.began, holder.worked);
                    duringRest += waiter.waitedBetween(holder.worked, holder.rested);
                }
            }
        }
        pool.shutdown();
        System.out.println("during_work_ns=" + duringWork + " during_rest_ns=" + duringRest);
    }

    private static Turn withLock(long nanos) {
        Turn turn = new Turn();
        LOCK.lock();
        try {
            hold(turn, nanos);
        } finally {
            LOCK.unlock();
        }
        afterwards(nanos);
        return turn;
    }

    private static Turn withMonitor(long nanos) {
        Turn turn = new Turn();
        synchronized (SINK) {
            hold(turn, nanos);
        }
        afterwards(nanos);
        return turn;
    }

    private static void hold(Turn turn, long nanos) {
        turn.began = System.nanoTime();
        work(nanos / 4);
        turn.worked = System.nanoTime();
        rest(nanos * 3 / 4);
        turn.rested = System.nanoTime();
    }

    private static void afterwards(long nanos) {
        rest(nanos);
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
