/**
 * The JVM prints a warning if native methods of the JDK's modules are bound from outside their class loader. The
 * agent defines this class in that loader, outside those modules, and does its binding from in here.
 */
final class JplumbBinder {
    private JplumbBinder() {}

    private static void run(long function) {
        call(function);
    }

    private static native void call(long function);
}
