package java.lang;

/**
 * What rewritten methods call. The agent defines it in this package, which every module can see, and nearly every
 * class loader.
 * It calls no Java code, so that any method can be traced without recursion.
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

    /** These two time how long a virtual thread is unmounted from its carrier. */
    public static native long unmounting();

    public static native void mounted(long since, long threshold, int serial);
}
