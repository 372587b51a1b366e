import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import jplumb.Profiler;

/** A program that wants what jplumb also uses. Usage: Host descriptors | loader COMMAND | library PATH SECONDS */
public class Host {
    private static volatile long sink;

    /** In the library that a test makes. */
    private static native void callFunctions();

    /** Starts idle threads, waits, and then opens files as fast as it can, until it is refused. */
    private static void openAll() throws IOException {
        for (int i = 0; i < 300; i++) {
            Thread thread = new Thread(() -> LockSupport.parkNanos(Long.MAX_VALUE));
            thread.setDaemon(true);
            thread.start();
        }
        System.out.println("READY");
        System.in.read();
        List<FileInputStream> files = new ArrayList<>();
        try {
            while (true) {
                files.add(new FileInputStream("/dev/null"));
            }
        } catch (IOException refused) {
            spin(1500);
            for (FileInputStream file : files) {
                file.close();
            }
        }
        System.out.println("opened=" + files.size());
    }

    private static void spin(long milliseconds) {
        for (long end = System.nanoTime() + milliseconds * 1_000_000; System.nanoTime() < end; ) {
            sink++;
        }
    }

    public static class Plugin implements Runnable {
        @Override
        public void run() {}
    }

    /** It is not parallel capable, so loading a class locks it. */
    private static class Loader extends ClassLoader {
        Runnable plugin() throws IOException, ReflectiveOperationException {
            byte[] bytes = new byte[10_000];
            int size = Host.class.getResourceAsStream("Host$Plugin.class").read(bytes);
            return (Runnable) defineClass(null, bytes, 0, size).getConstructor().newInstance();
        }
    }

    /** One thread starts a trace, which needs the loader. This one holds the loader and calls the profiler. */
    private static void callUnderLoadersLock(String command) throws Exception {
        Loader loader = new Loader();
        Runnable plugin = loader.plugin();
        Thread starter = new Thread(() -> Profiler.start("trace=Host$Plugin.run,file=a.jfr"));
        Profiler.execute("version");
        synchronized (loader) {
            starter.start();
            while (starter.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            Profiler.execute(command);
        }
        starter.join();
        plugin.run();
    }

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws Exception {
        if (args[0].equals("descriptors")) {
            openAll();
        } else if (args[0].equals("loader")) {
            callUnderLoadersLock(args[1]);
        } else {
            System.load(args[1]);
            for (long end = System.nanoTime() + Long.parseLong(args[2]) * 1_000_000_000; System.nanoTime() < end; ) {
                callFunctions();
            }
        }
    }
}
