package java.lang;

/**
 * What rewritten methods call. The agent defines it in this package, which every module can see, and nearly every
 * class loader.
 * The probes for tracing call no Java code, so that any method can be traced without recursion.
 */
public final class JplumbProbe {
    private JplumbProbe() {}

    public static native void count(int serial);

    public static long enter() {
        return System.nanoTime();
    }

    public static void exit(long entered, long threshold, int serial) {
        long length = System.nanoTime() - entered;
        if (length >= threshold) {
            try {
                trace(entered, length, serial);
            } catch (StackOverflowError tooDeep) {
                return; // the method has done its work, and must not seem to have failed
            }
        }
    }

    private static native void trace(long entered, long length, int serial);

    /** These three follow requests. The application must not see them fail, even for want of stack or heap. */
    public static Object begin(Object self, Object first, Object second, int site, int serial) {
        try {
            return JplumbScope.begin(self, first, second, site, serial);
        } catch (VirtualMachineError exhausted) {
            return null;
        }
    }

    public static void end(Object begun, boolean threw) {
        try {
            if (begun != null) {
                JplumbScope.end(begun, threw);
            }
        } catch (VirtualMachineError exhausted) {
            return;
        }
    }

    public static void adopt(Object task, int serial) {
        try {
            JplumbScope.adopt(task);
        } catch (VirtualMachineError exhausted) {
            return;
        }
    }

    /** These two time how long a virtual thread is unmounted from its carrier. */
    public static native long unmounting();

    public static native void mounted(long since, long threshold, int serial);
}
