import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.locks.LockSupport;

/**
 * A hot loop in main, whose frame never returns, and a compiled method that is no longer called.
 *
 * Usage: java EndlessLoop WARM_UP_CPU_SECONDS MEASURED_CPU_SECONDS
 */
public class EndlessLoop {
    static byte[] data = new byte[900];
    static int total;
    static double warmAt, endAt;
    static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    static int hotChecksum(byte[] bytes) {
        int sum = 1;
        for (int i = 0; i < bytes.length; i++) {
            sum = (sum ^ bytes[i]) * 16777619;
        }
        return sum;
    }

    static int bystander(int x) {
        return x < 2 ? x : bystander(x - 1) + bystander(x - 2);
    }

    /** On a thread of its own, so that no new branch makes the JVM discard main's code. */
    @SuppressWarnings("deprecation")
    static void watch(Thread main) {
        for (boolean warm = false; ; ) {
            double seconds = THREADS.getThreadCpuTime(main.getId()) / 1e9;
            if (seconds > endAt) {
                System.exit(0);
            } else if (!warm && seconds > warmAt) {
                warm = true;
                System.out.println("warm");
            }
            LockSupport.parkNanos(20_000_000);
        }
    }

    public static void main(String[] args) {
        warmAt = Double.parseDouble(args[0]);
        endAt = warmAt + Double.parseDouble(args[1]);
        Thread main = Thread.currentThread();
        new Thread(() -> watch(main)).start();
        total = bystander(36);
        while (true) {
            total += hotChecksum(data);
        }
    }
}
