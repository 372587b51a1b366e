import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Two threads loop in compiled code while a third keeps stopping them at their safepoint polls, for some seconds. */
public class Polls {
    private static volatile long sink;
    private static volatile Object[] kept;

    public static void main(String[] args) throws InterruptedException {
        CountDownLatch started = new CountDownLatch(2);
        kept = new Object[300_000];
        for (int i = 0; i < kept.length; i++) {
            kept[i] = new Object();
        }
        for (int i = 0; i < 2; i++) {
            Runnable work = i == 0 ? Polls::loop : Polls::calls;
            Thread thread = new Thread(() -> {
                started.countDown();
                work.run();
            }, "polling");
            thread.setDaemon(true);
            thread.start();
        }
        started.await(); // a thread that a collection holds up as it starts has no frames
        for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000L; System.nanoTime() < end;) {
            System.gc();
            LockSupport.parkNanos(3_000_000);
        }
    }

    private static void loop() {
        for (long x = 1; x != 0; x = x * 3 | 1) {
            sink = x;
        }
    }

    private static void calls() {
        while (sink != -1) {
            sink = descend(12);
        }
    }

    private static long descend(int depth) {
        return depth < 2 ? sink | 1 : descend(depth - 1) ^ descend(depth - 2) & 0xff;
    }
}
