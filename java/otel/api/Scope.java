package io.opentelemetry.context;

public interface Scope {
    void close();
}
