package java.lang;

/** What Throwable's constructors call while exceptions are recorded. */
public final class JplumbExceptionProbe {
    private JplumbExceptionProbe() {}

    /** Only the class goes to native code, so the compiler can still remove an exception that does not escape. */
    public static void constructed(Object exception, int serial) {
        try {
            Class<?> type = exception.getClass();
            record(type, System.identityHashCode(type), serial);
        } catch (StackOverflowError tooDeep) {
            return; // the application must get its own exception, and not this one
        }
    }

    private static native void record(Class<?> type, int typeHash, int serial);
}
