package java.lang;

import java.lang.ref.WeakReference;

/** An entry of JplumbLinks. */
final class JplumbLink extends WeakReference<Object> {
    final int hash;
    final JplumbRequest request;

    JplumbLink(Object key, int hash, JplumbRequest request) {
        super(key);
        this.hash = hash;
        this.request = request;
    }
}
