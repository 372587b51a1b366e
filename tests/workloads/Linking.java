import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Paths;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import jplumb.Profiler;

/** Starts traces of a class named Big at about the moment when it is linked. Usage: Linking FOLDER ROUNDS */
public class Linking {
    static void initialize(ClassLoader loader) {
        try {
            Class.forName("Big", true, loader);
        } catch (ClassNotFoundException unexpected) {
            throw new IllegalStateException(unexpected);
        }
    }

    public static void main(String[] args) throws Exception {
        URL[] path = {Paths.get(args[0]).toUri().toURL()};
        Random random = new Random(1);
        long lastStartNanos = 0;
        for (int rounds = Integer.parseInt(args[1]); rounds > 0; rounds--) {
            ClassLoader loader = new URLClassLoader(path, null);
            loader.loadClass("Big");
            long delay = (long) (random.nextDouble() * lastStartNanos / 4), before = System.nanoTime();
            CompletableFuture<Void> linking = CompletableFuture.runAsync(() -> {
                LockSupport.parkNanos(delay);
                initialize(loader);
            });
            Profiler.start("trace=Big.method0,file=a.jfr");
            lastStartNanos = System.nanoTime() - before;
            linking.get();
            Profiler.stop();
            System.gc();
        }
    }
}
