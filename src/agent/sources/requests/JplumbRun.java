package java.lang;

import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** What the probes keep from a start to the next stop, and their way to the agent, which knows its members by name. */
final class JplumbRun {
    private static final int LONGEST_BACKLOG = 1 << 17;
    private static final int MOST_DISPATCHES = 1 << 13;
    private static final int SLOTS_TRIED = 8;

    static volatile JplumbRun current;

    final int serial;
    final JplumbSite[] sites = JplumbServers.sites();
    final JplumbLinks open = new JplumbLinks(true);
    final JplumbLinks handedOver = new JplumbLinks(false);
    final JplumbRoutes routes = new JplumbRoutes();
    final JplumbRoutes paths = new JplumbRoutes();

    /** The servlet requests that are in their first dispatch, and so not in `open`. Only a stop looks for them. */
    private final AtomicReferenceArray<JplumbRequest> dispatches = new AtomicReferenceArray<>(MOST_DISPATCHES + SLOTS_TRIED);

    /** What found the rings full. A request's thread never waits for the writer. */
    private final ConcurrentLinkedQueue<JplumbStay> backlog = new ConcurrentLinkedQueue<>();
    private final AtomicInteger backlogLength = new AtomicInteger();
    private volatile boolean isStopping; // nothing would drain the backlog again

    private JplumbRun(int serial) {
        this.serial = serial;
    }

    /** A negative serial is a stop. A thread that was in a task then still refers to the run, so it is emptied. */
    private static void set(int serial) {
        JplumbRun old = current;
        current = null;
        if (old != null) {
            old.backlog.clear();
            old.open.clear();
            old.handedOver.clear();
        }
        current = serial < 0 ? null : new JplumbRun(serial);
    }

    /** If it finds no room, it is recorded only if it ends before the stop. */
    void beginDispatch(JplumbRequest request) {
        replaceDispatch(request.threadId(), null, request);
    }

    void endDispatch(JplumbRequest request) {
        replaceDispatch(request.threadId(), request, null);
    }

    private void replaceDispatch(long threadId, JplumbRequest old, JplumbRequest next) {
        for (int slot = (int) threadId & MOST_DISPATCHES - 1, end = slot + SLOTS_TRIED; slot < end; slot++) {
            if (dispatches.get(slot) == old && dispatches.compareAndSet(slot, old, next)) {
                return;
            }
        }
    }

    private void endUnfinished() {
        for (int slot = 0; slot < dispatches.length(); slot++) {
            JplumbRequest request = dispatches.get(slot);
            if (request != null) {
                request.end(true);
            }
        }
        open.endUnfinished();
    }

    void submit(JplumbStay stay) {
        if (!stay.record()) {
            keep(stay);
        }
    }

    private void keep(JplumbStay stay) {
        if (isStopping || backlogLength.get() >= LONGEST_BACKLOG || !tryToQueue(stay)) {
            countLost();
        } else if (backlogLength.incrementAndGet() == 1) {
            announce();
        }
    }

    private boolean tryToQueue(JplumbStay stay) {
        try {
            return backlog.add(stay);
        } catch (OutOfMemoryError exhausted) {
            return false;
        }
    }

    /** Returns how many still find no room. */
    private static int drain() {
        JplumbRun run = current;
        for (JplumbStay stay; run != null && (stay = run.backlog.peek()) != null && stay.record();) {
            run.backlog.poll();
            run.backlogLength.decrementAndGet();
        }
        return run == null ? 0 : run.backlogLength.get();
    }

    /** Before a dump or a stop. */
    private static void sweep(boolean stops) {
        JplumbRun run = current;
        if (run != null) {
            run.open.sweep();
            run.handedOver.sweep();
            if (stops) {
                run.endUnfinished();
            }
            run.isStopping = stops;
        }
    }

    /** The arguments have a bit for each site: whether its class is loaded, and whether that has its method. */
    private static void checkVersions(long loaded, long matched) {
        JplumbRun run = current;
        for (int i = 0; run != null && i < run.sites.length; i++) {
            JplumbSite site = run.sites[i];
            long alternatives = 0;
            for (int other = 0; other < run.sites.length; other++) {
                alternatives |= site.isAlternativeOf(run.sites[other]) ? 1L << other : 0;
            }
            boolean isNeeded = site.action == JplumbSite.BEGIN || site.action == JplumbSite.END || site.action == JplumbSite.ROUTE;
            if (isNeeded && (loaded & alternatives) == alternatives && (matched & alternatives) == 0) {
                int descriptor = site.pattern.indexOf('(');
                run.skipVersion(site, "it has no " + (descriptor < 0 ? site.pattern : site.pattern.substring(0, descriptor)));
            }
        }
    }

    void skipVersion(JplumbSite failed, String reason) {
        skip(failed, "whose version is unknown: " + reason);
    }

    /** Turns off all of a library's sites. */
    void skip(JplumbSite failed, String reason) {
        if (!failed.isSkipped) {
            for (JplumbSite site : sites) {
                site.isSkipped |= site.library.equals(failed.library);
            }
            warn("'requests' skips " + failed.library + ", " + reason);
        }
    }

    static native boolean record(long spanId, long start, long length, long stayed, int queries, long threadId,
            boolean isVirtual, boolean isTask, boolean isUnfinished, String threadName, int threadNameLength, byte[] name,
            int nameLength, long traceHigh, long traceLow);

    static native void recordCall();

    static native void countLost();

    private static native void announce();

    private static native void warn(String message);
}
