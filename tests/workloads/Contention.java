import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/** Waits for locks, and prints how long: `platform ROUNDS`, `virtual ROUNDS`, `flood ROUNDS`, `interrupts SECONDS`, or `forever 0`. */
public class Contention {
    static final class Vault {}

    static final int WAITERS = 4;
    static final ReentrantLock LOCK = new ReentrantLock();
    static final AtomicLong MONITOR_WAITS = new AtomicLong(), LOCK_WAITS = new AtomicLong();
    static volatile Vault vault = new Vault();
    static volatile Object garbage;
    static long sum;

    static void napWithMonitor() throws InterruptedException {
        Thread.sleep(20);
    }

    static void spinWithLock(long nanoseconds) {
        for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end; ) {
            sum++;
        }
    }

    static void enterMonitor() {
        long start = System.nanoTime();
        synchronized (vault) {
            MONITOR_WAITS.addAndGet(System.nanoTime() - start);
        }
    }

    static void takeLock() {
        long start = System.nanoTime();
        LOCK.lock();
        LOCK_WAITS.addAndGet(System.nanoTime() - start);
        LOCK.unlock();
    }

    static List<Thread> start(ThreadFactory factory, int count, Runnable work) {
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            threads.add(factory.newThread(work));
            threads.get(i).start();
        }
        return threads;
    }

    static void join(List<Thread> threads) throws InterruptedException {
        for (Thread thread : threads) {
            thread.join();
        }
    }

    /** Every other monitor is new, as a JVM knows the owner of such a one in another way. */
    static void hold(ThreadFactory factory, int rounds) throws InterruptedException {
        for (int round = 0; round < rounds; round++) {
            List<Thread> waiters;
            garbage = new byte[256 * 1024]; // for recordings of every kind
            vault = round % 2 == 0 ? new Vault() : vault;
            synchronized (vault) {
                waiters = start(factory, WAITERS, Contention::enterMonitor);
                napWithMonitor();
            }
            join(waiters);
            LOCK.lock();
            waiters = start(factory, WAITERS, Contention::takeLock);
            spinWithLock(20_000_000);
            LOCK.unlock();
            join(waiters);
            Thread.sleep(10);
        }
    }

    /** Each release hands a fair lock to a parked thread, so that every turn is a wait. */
    static void flood(int rounds) throws InterruptedException {
        Semaphore turn = new Semaphore(1, true);
        join(start(Thread::new, 8, () -> {
            for (int i = 0; i < rounds; i++) {
                long start = System.nanoTime();
                turn.acquireUninterruptibly();
                LOCK_WAITS.addAndGet(System.nanoTime() - start);
                spinWithLock(20_000);
                turn.release();
            }
        }));
    }

    /** A virtual thread takes a monitor as it unmounts, and so does whoever interrupts it. */
    static void interrupts(ThreadFactory factory, int seconds) throws InterruptedException {
        long end = System.nanoTime() + seconds * 1_000_000_000L;
        List<Thread> victims = start(factory, 2, () -> {
            while (System.nanoTime() < end) {
                Thread.interrupted();
                Thread.yield();
            }
        });
        join(start(Thread::new, 6, () -> {
            while (System.nanoTime() < end) {
                victims.forEach(Thread::interrupt);
            }
        }));
        join(victims);
    }

    static ThreadFactory virtualThreads() throws ReflectiveOperationException {
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(builder);
    }

    public static void main(String[] args) throws Exception {
        ExecutorService idle = Executors.newFixedThreadPool(2);
        CountDownLatch done = new CountDownLatch(1);
        idle.submit(() -> done.await(1, TimeUnit.HOURS));
        idle.submit(() -> {});
        int rounds = Integer.parseInt(args[1]);
        if (args[0].equals("flood")) {
            flood(rounds);
        } else if (args[0].equals("interrupts")) {
            interrupts(virtualThreads(), rounds);
        } else if (args[0].equals("forever")) {
            System.out.println("READY");
            while (System.in.available() == 0) {
                hold(Thread::new, 1);
                for (int i = 0; i < 300; i++) {
                    garbage = new byte[100_000];
                }
            }
        } else {
            hold(args[0].equals("virtual") ? virtualThreads() : Thread::new, rounds);
        }
        done.countDown();
        idle.shutdown();
        idle.awaitTermination(1, TimeUnit.HOURS);
        System.out.println("monitor_ns=" + MONITOR_WAITS + " lock_ns=" + LOCK_WAITS);
    }
}
