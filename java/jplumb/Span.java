package jplumb;

import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/**
 * One request, or any other piece of work whose time matters. The samples that are taken within it belong to it.
 *
 * <pre>{@code
 * try (Span span = Span.begin("checkout").label("plan", plan)) {
 *     executor.submit(span.wrap(task)).get();
 * }
 * }</pre>
 *
 * <p>While nothing is being recorded, spans do nothing. Any thread may call any method.
 */
public final class Span extends Stay implements AutoCloseable {
    private static final int LONGEST_NAME = 128;
    private static final int LONGEST_TRACE_ID = 64;
    private static final int LONGEST_LABELS = 400;
    private static final Span NONE = new Span(null, null);
    private static final AtomicLong lastId = new AtomicLong(System.nanoTime());
    private static final AtomicLongFieldUpdater<Span> END = AtomicLongFieldUpdater.newUpdater(Span.class, "endedAt");

    private String name;
    private String traceId;
    private String labels;
    private long id; // 0 until the first wrap or enter
    private long handedOverAt;
    private long leftAt;
    private volatile long endedAt;

    private Span(Thread thread, String name) {
        super(thread);
        this.name = name;
    }

    /** Begins a span on this thread. Spans are compared by name, so put what varies in labels. */
    public static Span begin(String name) {
        return Agent.isRecording ? new Span(Thread.currentThread(), name) : NONE;
    }

    /** Before it ends. */
    void rename(String finalName) {
        if (this != NONE) {
            name = finalName;
        }
    }

    public Span traceId(String traceId) {
        if (this != NONE) {
            this.traceId = traceId;
        }
        return this;
    }

    /** Labels are cut off after 400 characters in all. */
    public Span label(String key, Object value) {
        if (this != NONE) {
            String label = (key + "=" + value).replace('\n', ' ');
            synchronized (this) {
                labels = labels == null ? label : labels.length() < LONGEST_LABELS ? labels + "\n" + label : labels;
            }
        }
        return this;
    }

    /** Says that the thread that began it has turned to other work. */
    public void leave() {
        if (this != NONE && leftAt == 0) {
            leftAt = System.nanoTime();
        }
    }

    /** Counts this thread's time towards the span, until the visit is closed. */
    public Visit enter() {
        return this == NONE ? Visit.NONE : new Visit(Thread.currentThread(), handOver());
    }

    /** The task will run within this span, on whichever thread. */
    public Runnable wrap(Runnable task) {
        if (this == NONE) {
            return task;
        }
        handOver();
        return () -> {
            Visit visit = enter();
            try {
                task.run();
            } finally {
                visit.close();
            }
        };
    }

    /** The task will run within this span, on whichever thread. */
    public <T> Callable<T> wrap(Callable<T> task) {
        if (this == NONE) {
            return task;
        }
        handOver();
        return () -> {
            Visit visit = enter();
            try {
                return task.call();
            } finally {
                visit.close();
            }
        };
    }

    private synchronized long handOver() {
        if (id == 0) {
            id = lastId.incrementAndGet();
            handedOverAt = System.nanoTime();
        }
        return id;
    }

    /** Ends the span. If another thread ends it, the thread that began it counts only until the first wrap or enter. */
    public void end() {
        if (this != NONE && END.compareAndSet(this, 0, System.nanoTime())) {
            if (leftAt == 0 && Thread.currentThread() != thread) {
                leftAt = handedOverAt;
            }
            Agent.submit(this);
        }
    }

    /** The same as {@link #end}. */
    @Override
    public void close() {
        end();
    }

    @Override
    void record() {
        String text = field(String.valueOf(name), LONGEST_NAME)
                .concat(field(traceId == null ? "" : traceId, LONGEST_TRACE_ID))
                .concat(field(labels == null ? "" : labels, LONGEST_LABELS));
        record(true, id, endedAt - start, (leftAt == 0 ? endedAt : Math.min(leftAt, endedAt)) - start, text);
    }

    /** A thread's time within a span that began elsewhere. Only that thread may close it. */
    public static final class Visit extends Stay implements AutoCloseable {
        private static final Visit NONE = new Visit(null, 0);

        private final long spanId;
        private long endedAt;

        private Visit(Thread thread, long spanId) {
            super(thread);
            this.spanId = spanId;
        }

        @Override
        public void close() {
            if (this != NONE && endedAt == 0) {
                endedAt = System.nanoTime();
                Agent.submit(this);
            }
        }

        @Override
        void record() {
            record(false, spanId, endedAt - start, 0, "");
        }
    }
}
