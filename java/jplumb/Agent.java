package jplumb;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * The bridge to the agent, which knows this class and its members by name.
 *
 * <p>A thread that ends a span only pushes it on a list. The agent's own thread empties the lists many times a second.
 */
final class Agent {
    private static final int LISTS = 8;
    private static final int LONGEST_LIST = 32768;
    private static final int SPACING = 32; // so that no two lists share a cache line

    private static final AtomicReferenceArray<Stay> ended = new AtomicReferenceArray<>(LISTS * SPACING);
    private static final AtomicLong dropped = new AtomicLong();
    static volatile boolean isRecording;
    private static volatile boolean isAnnounced;

    static {
        isLinked(); // an agent that is loaded later finds this class by itself
    }

    private Agent() {}

    static boolean isLinked() {
        try {
            if (link()) {
                isRecording = true;
            }
            return true;
        } catch (UnsatisfiedLinkError absent) {
            return false;
        }
    }

    static void submit(Stay stay) {
        int list = (int) (stay.threadId % LISTS) * SPACING;
        do {
            stay.next = ended.get(list);
            stay.position = stay.next == null ? 0 : stay.next.position + 1;
            if (stay.position == LONGEST_LIST) {
                stay.next = null;
                dropped.incrementAndGet();
                return;
            }
        } while (!ended.compareAndSet(list, stay.next, stay));
        if (!isAnnounced) {
            isAnnounced = true;
            announce();
        }
    }

    static void countDropped(long count) {
        dropped.addAndGet(count);
    }

    /** The agent calls this to record all ended spans and visits. Returns how many were dropped since the last call. */
    private static long drain(boolean goesOn) {
        isRecording = goesOn;
        isAnnounced = false;
        for (int list = 0; list < LISTS * SPACING; list += SPACING) {
            for (Stay stay = ended.getAndSet(list, null), next; stay != null; stay = next) {
                next = stay.next;
                stay.next = null;
                try {
                    stay.record();
                } catch (OutOfMemoryError full) {
                    dropped.incrementAndGet();
                }
            }
        }
        return dropped.getAndSet(0);
    }

    /** Binds the other native methods. Returns whether a recording is running. */
    private static native boolean link();

    /** Asks for a drain. If the agent polled instead, this class could never be unloaded. */
    private static native void announce();

    static native String execute(String options);

    /** The text is a thread's name, and for a span also its name, trace id and labels, each ended by U+0001. */
    static native void record(
            boolean isSpan, long spanId, long start, long length, long stayed, long threadId, boolean isVirtual, String text);
}
