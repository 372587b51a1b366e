import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/**
 * Work whose truth is known, for other profilers to record: so many threads sleep for 3 s, and 100 MB stay alive. With
 * options, it runs Datadog's profiler from the class path, and has it dump three times.
 *
 * Usage: OtherWriters THREADS [OPTIONS]
 */
public class OtherWriters {
    private static final List<byte[]> KEPT = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Object datadog = args.length > 1 ? Class.forName("com.datadoghq.profiler.JavaProfiler").getMethod("getInstance").invoke(null) : null;
        if (datadog != null) {
            datadog.getClass().getMethod("execute", String.class).invoke(datadog, args[1]);
        }
        keep();
        List<Thread> threads = new ArrayList<>();
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            threads.add(new Thread(() -> nap(datadog)));
            threads.get(threads.size() - 1).start();
        }
        for (int dump = 1; dump <= 3; dump++) {
            Thread.sleep(dump < 3 ? 1000 : 0);
            for (int i = 0; dump == 3 && i < threads.size(); i++) {
                threads.get(i).join();
            }
            System.gc();
            if (datadog != null) {
                datadog.getClass().getMethod("dump", Path.class).invoke(datadog, Paths.get("dump-" + dump + ".jfr"));
            }
        }
    }

    private static void keep() {
        for (int i = 0; i < 10_000; i++) {
            KEPT.add(new byte[10_000 - 16]);
        }
    }

    private static void nap(Object datadog) {
        try {
            if (datadog != null) {
                datadog.getClass().getMethod("addThread").invoke(datadog);
            }
            Thread.sleep(3000);
        } catch (InterruptedException | ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
