package io.opentelemetry.sdk.trace;

import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.SpanKind;

public interface ReadableSpan {
    SpanContext getSpanContext();

    SpanContext getParentSpanContext();

    String getName();

    SpanKind getKind();
}
