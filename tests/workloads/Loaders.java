import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.Semaphore;
import jplumb.Profiler;

/** Awkward class loaders. Usage: Loaders sandbox | slow | undeployed | unlinked */
public class Loaders {
    static final Semaphore reached = new Semaphore(0);
    static final Semaphore mayGoOn = new Semaphore(0);

    public static class Base {}

    public static class Plugin extends Base implements Runnable {
        @Override
        public void run() {}
    }

    public static class Dormant {
        static {
            System.out.println("initialised");
        }

        public static void run() {}
    }

    public static class Missing extends Base {}

    /** The verifier has to load Missing, to see that it is a Base. */
    public static class Unlinkable {
        public static Base run() {
            return new Missing();
        }
    }

    static class Loader extends URLClassLoader {
        final String mode;

        Loader(String mode) {
            super(new URL[] {placeOf(Loaders.class), placeOf(Profiler.class)}, null);
            this.mode = mode;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (mode.equals("sandbox") && !name.matches("Loaders.*|java.lang.(Object|Runnable)")) {
                throw new ClassNotFoundException(name);
            }
            if (name.endsWith("Missing")) {
                throw new ClassNotFoundException(name);
            }
            if (mode.equals("slow") && name.endsWith("Base")) {
                reached.release();
                mayGoOn.acquireUninterruptibly();
            }
            return super.loadClass(name, resolve);
        }
    }

    static URL placeOf(Class<?> type) {
        return type.getProtectionDomain().getCodeSource().getLocation();
    }

    static Runnable plugin(String mode) {
        try {
            return (Runnable) new Loader(mode).loadClass("Loaders$Plugin", false).getConstructor().newInstance();
        } catch (ReflectiveOperationException unexpected) {
            throw new IllegalStateException(unexpected);
        }
    }

    static void counted() {}

    /** The plugin is rewritten in one recording, and arrives in the next. */
    static void slow() throws InterruptedException {
        Profiler.start("event=Loaders*.run");
        Thread loading = new Thread(() -> plugin("slow").run());
        loading.start();
        reached.acquire();
        Profiler.stop();
        Profiler.start("event=Loaders.counted,file=a.jfr");
        mayGoOn.release();
        loading.join();
        counted();
    }

    static void unlinked() throws ReflectiveOperationException {
        Loader loader = new Loader("");
        Class<?> dormant = loader.loadClass("Loaders$Dormant", false);
        loader.loadClass("Loaders$Unlinkable", false);
        Profiler.start("event=Loaders*.run,file=a.jfr");
        System.out.println("started");
        dormant.getMethod("run").invoke(null);
        Profiler.stop();
    }

    static WeakReference<ClassLoader> deploy() throws ReflectiveOperationException {
        Loader loader = new Loader("");
        Class<?> span = loader.loadClass("jplumb.Span", false);
        span.getMethod("end").invoke(span.getMethod("begin", String.class).invoke(null, "deployed"));
        return new WeakReference<>(loader);
    }

    /** With concurrent collections that last a while. */
    static void undeployed() throws Exception {
        java.util.LinkedList<Integer> ballast = new java.util.LinkedList<>(java.util.Collections.nCopies(3_000_000, 1));
        WeakReference<ClassLoader> loader = deploy();
        Thread.sleep(200);
        for (int cycles = 6; cycles > 0; cycles--) {
            System.gc();
        }
        System.out.println("unloaded=" + (loader.get() == null ? ballast.getFirst() : 0));
    }

    public static void main(String[] args) throws Exception {
        if (args[0].equals("slow")) {
            slow();
        } else if (args[0].equals("undeployed")) {
            undeployed();
        } else if (args[0].equals("unlinked")) {
            unlinked();
        } else {
            plugin(args[0]).run();
        }
    }
}
