package jplumb;

import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.trace.ReadWriteSpan;
import io.opentelemetry.sdk.trace.ReadableSpan;
import io.opentelemetry.sdk.trace.SpanProcessor;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps a Span for each local root span that is open, and finds it from any span of that trace. */
final class OtelRoots implements SpanProcessor {
    private static final int MOST_OPEN_SPANS = 1 << 16;

    private final Map<String, Span> rootsById = new ConcurrentHashMap<>();
    private final Map<String, Span> rootsOfChildren = new ConcurrentHashMap<>();
    private final Map<String, Span> rootsByTrace = new ConcurrentHashMap<>(); // for a child that has ended

    /** Null if it has none. */
    Span find(SpanContext context) {
        if (!context.isValid() || context.isRemote()) {
            return null;
        }
        Span root = rootsById.get(context.getSpanId());
        root = root != null ? root : rootsOfChildren.get(context.getSpanId());
        return root != null ? root : rootsByTrace.get(context.getTraceId());
    }

    @Override
    public boolean isStartRequired() {
        return true;
    }

    @Override
    public void onStart(Context parentContext, ReadWriteSpan span) {
        if (!Agent.isRecording) {
            return;
        }
        SpanContext own = span.getSpanContext();
        SpanContext parent = span.getParentSpanContext();
        if (parent.isValid() && !parent.isRemote()) {
            Span root = find(parent);
            if (root != null) {
                if (rootsOfChildren.size() >= MOST_OPEN_SPANS) {
                    rootsOfChildren.clear(); // they are still found by their traces
                }
                rootsOfChildren.put(own.getSpanId(), root);
            }
            return;
        }
        if (rootsById.size() >= MOST_OPEN_SPANS) { // spans that are never ended must not fill the heap
            Agent.countDropped(rootsById.size());
            rootsById.clear();
            rootsByTrace.clear();
        }
        Span root = Span.begin("");
        root.leave(); // a thread is in it only while its context is current
        rootsById.put(own.getSpanId(), root);
        rootsByTrace.put(own.getTraceId(), root);
    }

    @Override
    public boolean isEndRequired() {
        return true;
    }

    /** Only now is its name final. */
    @Override
    public void onEnd(ReadableSpan span) {
        if (rootsById.isEmpty() && rootsOfChildren.isEmpty()) {
            return;
        }
        SpanContext own = span.getSpanContext();
        Span root = rootsById.remove(own.getSpanId());
        if (root == null) {
            rootsOfChildren.remove(own.getSpanId());
            return;
        }
        rootsByTrace.remove(own.getTraceId(), root);
        root.rename(span.getName());
        root.traceId(own.getTraceId()).label("span_id", own.getSpanId()).label("span_kind", span.getKind()).end();
    }
}
