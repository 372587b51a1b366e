import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/**
 * Times a workload's batches. Its arguments are [warm-up CPU seconds] [measured CPU seconds] [control].
 * "control" skips the hot work, so two runs give the true share with no profiler.
 */
final class Steps {
    static final int IN_A_BATCH = 1024;
    static boolean control;

    private Steps() {}

    private static double run(Runnable batch, double seconds) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long start = threads.getCurrentThreadCpuTime(), steps = 0, elapsed;
        do {
            batch.run();
            steps += IN_A_BATCH;
            elapsed = threads.getCurrentThreadCpuTime() - start;
        } while (elapsed < seconds * 1e9);
        return (double) elapsed / steps;
    }

    static void measure(Runnable batch, String[] args) {
        control = args.length > 2;
        run(batch, args.length > 0 ? Double.parseDouble(args[0]) : 1);
        System.out.println("warm");
        System.out.println("ns/step " + run(batch, args.length > 1 ? Double.parseDouble(args[1]) : 5));
    }
}
