package io.opentelemetry.context;

import java.util.function.Function;

public interface ContextStorage {
    static void addWrapper(Function<? super ContextStorage, ? extends ContextStorage> wrapper) {}

    Scope attach(Context context);

    Context current();

    Context root();
}
