import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.locks.AbstractQueuedSynchronizer;

/**
 * One virtual thread is pinned for ever in Object.wait. When a line has been read, others wait in turn for a mutex of
 * the application's own, and print how long that took.
 */
public class RareWaits {
    private static final class Mutex extends AbstractQueuedSynchronizer {
        private static final long serialVersionUID = 1;

        @Override
        protected boolean tryAcquire(int count) {
            if (!compareAndSetState(0, 1)) {
                return false;
            }
            setExclusiveOwnerThread(Thread.currentThread());
            return true;
        }

        @Override
        protected boolean tryRelease(int count) {
            setExclusiveOwnerThread(null);
            setState(0);
            return true;
        }
    }

    /** A thread can't leave its carrier while it initialises a class. */
    private static final class Pinning {
        static final Object NEVER = pinned();

        private static Object pinned() {
            synchronized (RareWaits.class) {
                try {
                    RareWaits.class.wait();
                } catch (InterruptedException e) {
                    Thread.currentThread().interrupt();
                }
            }
            return null;
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService threads = Checkout.threads("virtual");
        threads.submit(() -> Pinning.NEVER);
        Thread.sleep(200);
        System.out.println("READY");
        System.in.read();
        Mutex mutex = new Mutex();
        long waited = 0;
        for (int turn = 0; turn < 20; turn++) {
            mutex.acquire(1);
            Future<Long> waiter = threads.submit(() -> enter(mutex));
            Thread.sleep(50);
            mutex.release(1);
            waited += waiter.get();
        }
        System.out.println("mutex_ns=" + waited);
        System.exit(0);
    }

    private static long enter(Mutex mutex) {
        long start = System.nanoTime();
        mutex.acquire(1);
        long waited = System.nanoTime() - start;
        mutex.release(1);
        return waited;
    }
}
