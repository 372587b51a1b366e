package java.lang;

import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import java.util.concurrent.atomic.AtomicLongFieldUpdater;

/** One request. It holds nothing of the server's but strings. Any thread may end it. */
final class JplumbRequest {
    private static final AtomicLongFieldUpdater<JplumbRequest> END = AtomicLongFieldUpdater.newUpdater(JplumbRequest.class, "endedAt");
    private static final AtomicIntegerFieldUpdater<JplumbRequest> QUERIES = AtomicIntegerFieldUpdater.newUpdater(JplumbRequest.class, "queries");

    final JplumbRun run;
    private final JplumbStay stay = new JplumbStay();
    private String method;
    private String target;
    private volatile JplumbRoutes route;
    private volatile boolean wasRouted;
    private volatile boolean hasVisits;
    private volatile long leftAt;
    private volatile long endedAt;
    private volatile int queries;

    JplumbRequest(JplumbRun run) {
        this.run = run;
    }

    /** Before any other thread can find it. */
    void describe(String httpMethod, String httpTarget, String traceparent) {
        method = httpMethod;
        target = httpTarget == null ? "" : httpTarget;
        stay.takeTraceId(traceparent);
    }

    /** Only the first routing counts, and not that of an error page or a forward. */
    boolean wantsRoute() {
        return !wasRouted;
    }

    void setRoute(String prefix, String template) {
        wasRouted = true;
        route = template == null ? null : run.routes.ofRoute(prefix == null ? template : prefix.concat(template));
    }

    void countQuery() {
        QUERIES.incrementAndGet(this);
    }

    boolean hasEnded() {
        return endedAt != 0;
    }

    /** The thread that began it has turned to other work. */
    void leave() {
        if (!hasEnded()) {
            leftAt = System.nanoTime();
        }
    }

    JplumbStay beginVisit() {
        if (!hasVisits) {
            hasVisits = true;
        }
        return new JplumbStay();
    }

    void endVisit(JplumbStay visit) {
        long ended = endedAt;
        visit.spanId = id();
        visit.length = (ended != 0 ? ended : System.nanoTime()) - visit.start;
        if (visit.length > 0) {
            run.submit(visit);
        }
    }

    long threadId() {
        return stay.threadId;
    }

    void end() {
        end(false);
    }

    /** One that is still under way at the stop is recorded up to then. */
    void end(boolean isUnfinished) {
        long now = System.nanoTime();
        if (!END.compareAndSet(this, 0, now)) {
            return;
        }
        long left = leftAt;
        JplumbRoutes named = route;
        String path = target;
        target = ""; // a table may keep the request for a while, and its query can be long
        stay.spanId = hasVisits ? id() : 0;
        stay.length = now - stay.start;
        stay.stayed = (left == 0 ? now : Math.min(left, now)) - stay.start;
        stay.queries = queries;
        stay.isUnfinished = isUnfinished;
        try {
            stay.name = (named != null ? named : run.paths.ofTarget(path)).name(method);
        } catch (VirtualMachineError exhausted) {
            JplumbRun.countLost();
            return;
        }
        run.submit(stay);
    }

    void lose() {
        if (END.compareAndSet(this, 0, System.nanoTime())) {
            target = "";
            JplumbRun.countLost();
        }
    }

    /** No thread begins two requests at one instant, so this needs no shared counter. */
    private long id() {
        return (stay.start ^ stay.threadId << 44) & Long.MAX_VALUE;
    }
}
