package jplumb;

/** A period of one thread's time: a span, or a visit to one. Once ended, it is a node of one of Agent's lists. */
abstract class Stay {
    private static final int LONGEST_THREAD_NAME = 64;

    final Thread thread;
    final long threadId;
    final long start;
    Stay next;
    int position; // how many nodes follow it in its list

    /** With no thread, it is never recorded. */
    @SuppressWarnings("deprecation") // threadId() came with Java 19
    Stay(Thread thread) {
        this.thread = thread;
        threadId = thread == null ? 0 : thread.getId() & Long.MAX_VALUE;
        start = thread == null ? 0 : System.nanoTime();
    }

    abstract void record();

    final void record(boolean isSpan, long spanId, long length, long stayed, String more) {
        String text = field(thread.getName(), LONGEST_THREAD_NAME).concat(more);
        Agent.record(isSpan, spanId, start, length, stayed, threadId, isVirtual(thread), text);
    }

    static boolean isVirtual(Thread thread) {
        return thread.getClass().getName().equals("java.lang.VirtualThread");
    }

    static String field(String text, int longest) {
        return (text.length() > longest ? text.substring(0, longest) : text).replace('\1', ' ').concat("\1");
    }
}
