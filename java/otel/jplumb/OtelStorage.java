package jplumb;

import io.opentelemetry.context.Context;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.context.Scope;

/** Wraps OpenTelemetry's storage of each thread's context, and keeps the thread in the Span of that context. */
final class OtelStorage implements ContextStorage {
    private static final ThreadLocal<Place> PLACE = ThreadLocal.withInitial(Place::new);

    private final ContextStorage storage;
    private final OtelRoots roots;

    OtelStorage(ContextStorage storage, OtelRoots roots) {
        this.storage = storage;
        this.roots = roots;
    }

    @Override
    public Scope attach(Context context) {
        Scope scope = storage.attach(context);
        if (!Agent.isRecording || context == null) {
            return scope;
        }
        Place place = PLACE.get();
        Span earlier = place.span;
        Span root = roots.find(io.opentelemetry.api.trace.Span.fromContext(context).getSpanContext());
        if (root == earlier) {
            return scope;
        }
        place.moveTo(root);
        return () -> {
            boolean wasCurrent = storage.current() == context;
            scope.close();
            if (wasCurrent && PLACE.get() == place) { // OpenTelemetry too ignores a repeat, or another thread
                place.moveTo(earlier);
            }
        };
    }

    @Override
    public Context current() {
        return storage.current();
    }

    @Override
    public Context root() {
        return storage.root();
    }

    /** The span that one thread is in, or null. */
    private static final class Place {
        private Span span;
        private Span.Visit visit;

        void moveTo(Span next) {
            if (visit != null) {
                visit.close();
            }
            span = next;
            visit = next == null ? null : next.enter();
        }
    }
}
