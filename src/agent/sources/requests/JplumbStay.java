package java.lang;

/** A period of the current thread's time, from now: a request's span if it gets a name, and else a visit to one. */
final class JplumbStay {
    final long start = System.nanoTime();
    final long threadId;
    private final String threadName;
    private final boolean isVirtual;

    long spanId;
    long length;
    long stayed;
    int queries;
    boolean isTask;
    boolean isUnfinished;
    byte[] name;
    private long traceHigh;
    private long traceLow;

    @SuppressWarnings("deprecation") // threadId() came with Java 19
    JplumbStay() {
        Thread thread = Thread.currentThread();
        threadId = thread.getId();
        threadName = thread.getName();
        isVirtual = thread.getClass().getName().equals("java.lang.VirtualThread");
    }

    /** As in "00-TRACE-PARENT-01", by W3C Trace Context. Anything else is not recorded. */
    void takeTraceId(String header) {
        if (header == null || header.length() < 55 || header.charAt(2) != '-' || header.charAt(35) != '-') {
            return;
        }
        long high = 0;
        long low = 0;
        for (int i = 3; i < 35; i++) {
            char digit = header.charAt(i);
            if ((digit < '0' || digit > '9') && (digit < 'a' || digit > 'f')) {
                return;
            }
            high = high << 4 | low >>> 60;
            low = low << 4 | (digit & 15) + 9 * (digit >> 6);
        }
        traceHigh = high;
        traceLow = low;
    }

    /** False if the agent's rings are full. Each call back into the JVM costs, so the lengths go along. */
    boolean record() {
        return JplumbRun.record(spanId, start, length, stayed, queries, threadId, isVirtual, isTask, isUnfinished,
                threadName, threadName.length(), name, name == null ? 0 : name.length, traceHigh, traceLow);
    }
}
