import java.util.concurrent.locks.LockSupport;

/** After so many idle threads, one more works for half a second, and then sleeps as long. Usage: Latecomer IDLE */
public class Latecomer {
    private static volatile long sink;

    public static void main(String[] args) throws InterruptedException {
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            Thread idle = new Thread(() -> LockSupport.parkNanos(Long.MAX_VALUE));
            idle.setDaemon(true);
            idle.start();
        }
        Thread.sleep(200);
        new Thread(() -> {
            work();
            nap();
        }, "latecomer").start();
    }

    private static void work() {
        for (long end = System.nanoTime() + 500_000_000; System.nanoTime() < end;) {
            sink++;
        }
    }

    private static void nap() {
        LockSupport.parkNanos(500_000_000);
    }
}
