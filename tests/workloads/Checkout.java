import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A service with a thread for each request. Deep in its stack a request works, sleeps, takes a lock and a monitor,
 * and waits on an object. Prints the time that requests took, and that they waited for the two.
 *
 * Usage: Checkout platform|virtual CLIENTS REQUESTS_EACH
 */
public class Checkout {
    private static final Lock STOCK = new ReentrantLock();
    private static final Object LEDGER = new Object();
    private static final AtomicLong TOTAL = new AtomicLong();
    private static final AtomicLong WAITED = new AtomicLong();
    private static volatile Object garbage;

    static ExecutorService threads(String kind) throws ReflectiveOperationException {
        return kind.equals("virtual")
            ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
            : Executors.newCachedThreadPool();
    }

    public static void main(String[] args) throws Exception {
        ExecutorService threads = threads(args[0]);
        List<Future<?>> clients = new ArrayList<>();
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            clients.add(threads.submit(() -> {
                for (int left = Integer.parseInt(args[2]); left > 0; left--) {
                    threads.submit(Checkout::request).get();
                }
                return null;
            }));
        }
        for (Future<?> client : clients) {
            client.get();
        }
        threads.shutdown();
        System.out.println("request_ns=" + TOTAL + " lock_ns=" + WAITED);
    }

    private static Object request() throws InterruptedException {
        long start = System.nanoTime();
        layer(60);
        return TOTAL.addAndGet(System.nanoTime() - start);
    }

    /** Frames freeze at several depths, and so in several chunks. */
    private static void layer(int depth) throws InterruptedException {
        if (depth % 20 == 0) {
            Thread.sleep(5);
            work();
        }
        if (depth > 0) {
            layer(depth - 1);
            return;
        }
        reserve();
        book();
        Object reply = new Object();
        synchronized (reply) {
            reply.wait(10);
        }
        work();
    }

    private static void reserve() throws InterruptedException {
        long start = System.nanoTime();
        STOCK.lock();
        WAITED.addAndGet(System.nanoTime() - start);
        try {
            Thread.sleep(8);
        } finally {
            STOCK.unlock();
        }
    }

    private static void book() throws InterruptedException {
        long start = System.nanoTime();
        synchronized (LEDGER) {
            WAITED.addAndGet(System.nanoTime() - start);
            Thread.sleep(start % 10 == 0 ? 30 : 1);
        }
    }

    private static void work() {
        for (long end = System.nanoTime() + 400_000; System.nanoTime() < end;) {
            garbage = new byte[200];
        }
    }
}
