package io.opentelemetry.sdk.trace;

public abstract class SdkTracerProviderBuilder {
    public abstract SdkTracerProviderBuilder addSpanProcessor(SpanProcessor processor);
}
