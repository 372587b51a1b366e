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
    String name;
    String traceId;

    @SuppressWarnings("deprecation") // threadId() came with Java 19
    JplumbStay() {
        Thread thread = Thread.currentThread();
        threadId = thread.getId();
        threadName = thread.getName();
        isVirtual = thread.getClass().getName().equals("java.lang.VirtualThread");
    }

    /** False if the agent's rings are full. */
    boolean record() {
        return JplumbRun.record(spanId, start, length, stayed, queries, threadId, isVirtual, isTask, threadName, name, traceId);
    }
}
