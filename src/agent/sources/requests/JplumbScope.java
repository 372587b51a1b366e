package java.lang;

import java.lang.reflect.InvocationTargetException;
import jdk.internal.vm.annotation.DontInline;

/**
 * Carries out the actions of JplumbSite. An instance is a probed call that is in progress and has work to do at its
 * end. Those that put their thread into a request form a stack.
 *
 * <p>JplumbProbe calls the first three methods, and keeps anything that they throw from the application. The first
 * two are large, and inlined they would use up the budget that the JIT has for the server's own methods.
 */
final class JplumbScope {
    private static final ThreadLocal<JplumbScope> INNERMOST = new ThreadLocal<>();

    private final JplumbRun run;
    private final JplumbSite site;
    private JplumbRequest request;
    private JplumbScope outer;
    private JplumbStay visit;
    private boolean isFirst; // the request began here
    private Object self;
    private Object first;

    private JplumbScope(JplumbRun run, JplumbSite site) {
        this.run = run;
        this.site = site;
    }

    @DontInline
    static Object begin(Object self, Object first, Object second, int siteNumber, int serial) {
        JplumbRun run = JplumbRun.current;
        if (run == null || run.serial != (serial & 0xffff) || run.sites[siteNumber].isSkipped) {
            return null;
        }
        JplumbSite site = run.sites[siteNumber];
        try {
            return act(run, site, self, first, second);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            fail(run, site, failure);
            return null;
        }
    }

    @DontInline
    static void end(Object token, boolean threw) {
        JplumbScope scope = (JplumbScope) token;
        try {
            scope.finish(threw);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError failure) {
            fail(scope.run, scope.site, failure);
        }
    }

    static void adopt(Object key) {
        JplumbRequest request = currentRequest();
        if (request != null && key != null) {
            request.run.handedOver.put(key, request);
        }
    }

    /** A getter can throw for one odd request. Anything else means that the library is not as the table says. */
    private static void fail(JplumbRun run, JplumbSite site, Throwable failure) {
        if (failure instanceof SecurityException) {
            run.skip(site, "as a security manager forbids reading its objects");
        } else if (!(failure instanceof InvocationTargetException)) {
            run.skipVersion(site, failure instanceof NoSuchMethodException ? failure.getMessage() : failure.getClass().getName());
        }
    }

    private static JplumbRequest currentRequest() {
        JplumbScope scope = INNERMOST.get();
        return scope == null || scope.request.hasEnded() || scope.run != JplumbRun.current ? null : scope.request;
    }

    private static JplumbScope act(JplumbRun run, JplumbSite site, Object self, Object first, Object second)
            throws ReflectiveOperationException {
        switch (site.action) {
            case JplumbSite.BEGIN:
                return serve(run, site, self, first, second);
            case JplumbSite.END:
                return site.waitsForReturn ? deferred(run, site, self, first) : endRequest(run, site.key.from(self, first, second));
            case JplumbSite.ROUTE:
                return currentRequest() != null && currentRequest().wantsRoute() ? deferred(run, site, self, first) : null;
            case JplumbSite.VISIT:
                return visit(run, site, self, first, second);
            case JplumbSite.RUN:
                return join(run, site, run.handedOver.find(site.key.from(self, first, second), true));
            case JplumbSite.ENTER:
                join(run, site, run.handedOver.find(site.key.from(self, first, second), true));
                return null;
            case JplumbSite.LEAVE:
                JplumbScope entered = INNERMOST.get();
                if (entered != null && entered.site.action == JplumbSite.ENTER) {
                    entered.finish(false);
                }
                return null;
            case JplumbSite.HAND_OVER:
                adopt(site.key.from(self, first, second));
                return null;
            case JplumbSite.QUERY:
                return query(run, site, self);
            default:
                if (currentRequest() != null) {
                    JplumbRun.recordCall();
                }
                return null;
        }
    }

    private static JplumbScope deferred(JplumbRun run, JplumbSite site, Object self, Object first) {
        JplumbScope scope = new JplumbScope(run, site);
        scope.self = self;
        scope.first = first;
        return scope;
    }

    /** A task that outlasts its run is never left. Its scope is dropped here, or each such run would stay alive. */
    private JplumbScope push(JplumbRequest entered) {
        JplumbScope innermost = INNERMOST.get();
        request = entered;
        outer = innermost != null && innermost.run == run ? innermost : null;
        INNERMOST.set(this);
        return this;
    }

    private static JplumbScope join(JplumbRun run, JplumbSite site, JplumbRequest request) {
        if (request == null || request == currentRequest()) {
            return null;
        }
        JplumbScope scope = new JplumbScope(run, site);
        scope.visit = request.beginVisit();
        scope.visit.isTask = site.action != JplumbSite.VISIT;
        return scope.push(request);
    }

    private static JplumbScope visit(JplumbRun run, JplumbSite site, Object self, Object first, Object second)
            throws ReflectiveOperationException {
        Object key = site.key.from(self, first, second);
        JplumbRequest request = run.open.find(key, false);
        request = request != null ? request : run.handedOver.find(key, false);
        Object further = request == null || site.other == null ? null : site.other.from(self, first, second);
        if (further != null) {
            run.handedOver.put(further, request);
        }
        return join(run, site, request);
    }

    /**
     * A filter or servlet that a server calls is in that server's request, even if the response has ended by now.
     * Other servers can begin the next request on a connection from inside the last.
     */
    private static boolean isServing(JplumbRun run, JplumbSite site) {
        JplumbScope scope = INNERMOST.get();
        boolean isInServer = scope != null && scope.run == run
                && (scope.site.action == JplumbSite.BEGIN || scope.site.action == JplumbSite.VISIT);
        return isInServer ? site.isServlet() || site.isFilterChain : site.isInner && currentRequest() != null;
    }

    private static JplumbScope serve(JplumbRun run, JplumbSite site, Object self, Object first, Object second)
            throws ReflectiveOperationException {
        Object key = isServing(run, site) ? null : site.key.from(self, first, second);
        if (key == null) {
            return null;
        }
        key = site.isServlet() ? JplumbServlets.unwrap(key) : key;
        JplumbRequest known = run.open.find(key, false);
        if (known != null) {
            JplumbScope scope = new JplumbScope(run, site);
            scope.visit = known == currentRequest() ? null : known.beginVisit();
            return scope.push(known);
        }
        Object subject = !site.isServlet() ? site.subject.from(self, first, second) : JplumbServlets.isNew(key) ? key : null;
        if (subject == null) {
            return null;
        }
        try {
            return beginRequest(run, site, key, subject);
        } catch (VirtualMachineError exhausted) {
            JplumbRun.countLost();
            return null;
        }
    }

    /** Allocates before it links the request: on a full heap, nothing may end one that was counted as lost. */
    private static JplumbScope beginRequest(JplumbRun run, JplumbSite site, Object key, Object subject)
            throws ReflectiveOperationException {
        JplumbScope scope = deferred(run, site, key, null);
        scope.isFirst = true;
        JplumbRequest request = new JplumbRequest(run);
        try {
            request.describe(site.method.textFrom(subject, null, null), site.path.textFrom(subject, null, null),
                    site.traceparent.textFrom(subject, null, null));
        } catch (InvocationTargetException odd) {
            request.describe(null, null, null);
        }
        if (site.isServlet()) {
            run.beginDispatch(request);
        } else if (!run.open.put(key, request)) {
            request.lose();
        }
        return scope.push(request);
    }

    private static JplumbScope endRequest(JplumbRun run, Object key) {
        JplumbRequest request = run.open.find(key, true);
        if (request != null) {
            request.end();
        }
        return null;
    }

    /** A pool's statement calls the driver's, and the two count as one. */
    private static JplumbScope query(JplumbRun run, JplumbSite site, Object self) throws ReflectiveOperationException {
        JplumbRequest request = currentRequest();
        if (request == null || INNERMOST.get().site.action == JplumbSite.QUERY || site.key.from(self, null, null) == null) {
            return null;
        }
        request.countQuery();
        return new JplumbScope(run, site).push(request);
    }

    private void finish(boolean threw) throws ReflectiveOperationException {
        if (site.action == JplumbSite.END) {
            endRequest(run, site.key.from(self, first, null));
            return;
        }
        if (site.action == JplumbSite.ROUTE) {
            JplumbRequest routed = currentRequest();
            if (routed != null) {
                routed.setRoute(site.other == null ? null : site.other.textFrom(self, first, null), site.key.textFrom(self, first, null));
            }
            return;
        }
        INNERMOST.set(outer);
        if (visit != null) {
            request.endVisit(visit);
        } else if (isFirst && site.isServlet()) {
            run.endDispatch(request);
            JplumbServlets.finish(request, self);
        } else if (isFirst && threw && site.isFilterChain) {
            request.end();
        } else if (isFirst) {
            request.leave();
        }
    }
}
