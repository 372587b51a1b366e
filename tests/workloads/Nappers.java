import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Virtual threads that wait for a semaphore again and again, for 1 to 4 s each time. Usage: Nappers THREADS */
public class Nappers {
    private static final Semaphore EMPTY = new Semaphore(0);

    public static void main(String[] args) throws Exception {
        ExecutorService threads = Checkout.threads("virtual");
        threads.submit(() -> 0).get();
        Thread.sleep(500);
        for (int left = Integer.parseInt(args[0]); left > 0; left--) {
            long millis = 1000 + left * 7919L % 3000;
            threads.submit(() -> nap(millis));
        }
        Thread.sleep(500);
        System.out.println("READY");
        System.in.read();
        System.exit(0);
    }

    private static Object nap(long millis) throws InterruptedException {
        while (true) {
            EMPTY.tryAcquire(millis, TimeUnit.MILLISECONDS);
        }
    }
}
