import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.atomic.AtomicLong;

/** Batches of brief threads that keep giving way to each other. Prints their CPU time. Usage: Yielders SECONDS */
public class Yielders {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final AtomicLong CPU = new AtomicLong();

    public static void main(String[] args) throws InterruptedException {
        Thread[] batch = new Thread[16];
        System.out.println("READY");
        for (long end = System.nanoTime() + Long.parseLong(args[0]) * 1_000_000_000; System.nanoTime() < end;) {
            for (int i = 0; i < batch.length; i++) {
                batch[i] = new Thread(Yielders::live, "yielder");
                batch[i].start();
            }
            for (Thread thread : batch) {
                thread.join();
            }
        }
        System.out.println("cpu_ms=" + CPU.get() / 1_000_000);
    }

    private static void live() {
        for (int turn = 0; turn < 200; turn++) {
            for (long end = System.nanoTime() + 30_000; System.nanoTime() < end;) {
                Thread.interrupted();
            }
            Thread.yield();
        }
        CPU.addAndGet(THREADS.getCurrentThreadCpuTime());
    }
}
