import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.Callable;

/**
 * Rounds for Soak beside a library that takes SIGSEGV. It arrives when the file `arrive` appears, and from then on
 * must get a fault of its own in each round. The arguments are reporter.c's library and, for Go, that one.
 */
@SuppressWarnings("restricted")
public abstract class Neighbours implements Callable<Object> {
    static {
        System.load(Soak.arguments[0]);
    }

    private boolean hasArrived;

    static native void misleadWalker();

    static native void installReporter();

    static native boolean reporterSeesOwnFault();

    static native int callGo();

    abstract void arrive() throws Exception;

    abstract boolean getsOwnFault() throws Exception;

    @Override
    public Object call() throws Exception {
        boolean arrives = !hasArrived && new File("arrive").exists();
        if (arrives) {
            arrive();
            hasArrived = true;
        }
        if (hasArrived && !getsOwnFault()) {
            throw new AssertionError("the library did not get its own fault");
        }
        if (arrives && !new File("arrived").createNewFile()) {
            throw new IOException("it has arrived twice");
        }
        misleadWalker();
        return Hostile.mix(1, 300_000);
    }

    static class Reporter extends Neighbours {
        @Override
        void arrive() {
            installReporter();
        }

        @Override
        boolean getsOwnFault() {
            return reporterSeesOwnFault();
        }
    }

    static class Go extends Neighbours {
        @Override
        void arrive() {
            System.load(Soak.arguments[1]);
        }

        @Override
        boolean getsOwnFault() {
            return callGo() == 1;
        }
    }

    /** In protected mode JNA takes the signals for each access. By reflection, so that this compiles without it. */
    static class Jna extends Neighbours {
        private Class<?> pointer;
        private Object memory;

        @Override
        void arrive() throws Exception {
            Class.forName("com.sun.jna.Native").getMethod("setProtected", boolean.class).invoke(null, true);
            pointer = Class.forName("com.sun.jna.Pointer");
            memory = Class.forName("com.sun.jna.Memory").getConstructor(long.class).newInstance(1L << 22);
        }

        /**
         * JNA leaves its handler by longjmp, which leaves the signal blocked, so each fault has a new thread. If that
         * thread then meets a safepoint poll in compiled code, the kernel kills the JVM, which writes no hs_err file.
         * That is rare, and happens with no agent too: thread dumps every 2 ms bring it about in seconds on JDK 8.
         */
        @Override
        boolean getsOwnFault() throws Exception {
            for (int i = 0; i < 20; i++) {
                pointer.getMethod("clear", long.class).invoke(memory, 1L << 22);
            }
            boolean[] isCaught = {false};
            Thread thread = new Thread(() -> {
                try {
                    pointer.getMethod("getInt", long.class).invoke(pointer.getConstructor(long.class).newInstance(64L), 0L);
                } catch (InvocationTargetException thrown) {
                    isCaught[0] = "Invalid memory access".equals(thrown.getCause().getMessage());
                } catch (ReflectiveOperationException unexpected) {
                    throw new IllegalStateException(unexpected);
                }
            });
            thread.start();
            thread.join();
            return isCaught[0];
        }
    }
}
