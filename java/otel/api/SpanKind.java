package io.opentelemetry.api.trace;

public enum SpanKind {}
