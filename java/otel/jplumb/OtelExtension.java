package jplumb;

import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.sdk.autoconfigure.spi.AutoConfigurationCustomizer;
import io.opentelemetry.sdk.autoconfigure.spi.AutoConfigurationCustomizerProvider;

/**
 * An extension for OpenTelemetry's Java agent. It makes a Span of each local root span (OtelRoots), and a visit of
 * each time that a thread takes up its context (OtelStorage). That agent carries the context across executors, Reactor
 * and coroutines by itself.
 */
public final class OtelExtension implements AutoConfigurationCustomizerProvider {
    @Override
    public void customize(AutoConfigurationCustomizer customizer) {
        Agent.isLinked(); // so that an agent which is attached later finds the class
        OtelRoots roots = new OtelRoots();
        ContextStorage.addWrapper(storage -> new OtelStorage(storage, roots));
        customizer.addTracerProviderCustomizer((builder, properties) -> builder.addSpanProcessor(roots));
    }
}
