import java.io.IOException;

/** Usage: Natives LIBRARY sandwich|threads|malloc|owner. natives.c has the other half. */
public class Natives {
    private static volatile long sink;

    /** Calls `inner` through two C functions that keep no frame pointer. */
    private static native void down();

    /** Runs threads that the JVM never hears of, one after another. Returns their CPU time. */
    private static native long runForeignThreads(int count, long nanosEach);

    /** Calls malloc and free, beside brief threads that do nothing else. */
    private static native void runAllocators();

    /** How often the library's own handler was called. */
    private static native int signalsSeen();

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws IOException {
        System.load(args[0]);
        if (args[1].equals("sandwich")) {
            down();
        } else if (args[1].equals("threads")) {
            System.out.println("foreign_cpu_ms=" + runForeignThreads(Integer.getInteger("count"), Long.getLong("nanos")) / 1_000_000);
        } else if (args[1].equals("malloc")) {
            for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
                runAllocators();
            }
        } else {
            System.out.println("READY");
            while (System.in.available() == 0) {
                inner();
            }
            System.out.println("seen=" + signalsSeen());
        }
    }

    static void inner() {
        long x = sink | 1;
        for (int i = 0; i < 100_000; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        sink = x;
    }
}
