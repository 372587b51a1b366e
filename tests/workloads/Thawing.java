import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;

/**
 * A virtual thread yields deep in its stack, and returns through frames that are thawed one at a time. Each of
 * them leaves an inflated monitor, and collections keep its return poll armed.
 *
 * Usage: java Thawing ROUNDS
 */
public class Thawing {
    private static final Object INFLATED = new Object();
    private static long sum;

    public static void main(String[] args) throws Exception {
        ExecutorService threads = Checkout.threads("virtual");
        Future<?> done = threads.submit(() -> {
            for (int left = Integer.parseInt(args[0]); left > 0; left--) {
                synchronized (INFLATED) {
                    INFLATED.wait(1);
                }
                for (int i = 0; i < 100; i++) {
                    descend(300);
                }
            }
            return null;
        });
        while (!done.isDone()) {
            System.gc();
            Thread.sleep(20);
        }
        done.get();
    }

    private static void descend(int depth) {
        if (depth == 0) {
            Thread.yield();
            return;
        }
        descend(depth - 1);
        synchronized (INFLATED) {
            sum++;
        }
    }
}
