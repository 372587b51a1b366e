package io.opentelemetry.sdk.trace;

public interface ReadWriteSpan extends ReadableSpan {}
