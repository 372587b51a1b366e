package java.lang;

import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Finds a request by an object of the server's or the application's, by identity, and keeps no such object alive.
 *
 * <p>Its size is fixed, and it takes no lock: the scheduler of virtual threads makes tasks too, and must not block.
 * A key is in one of the few slots that follow its hash. A slot is free again once its request has ended.
 */
final class JplumbLinks {
    private static final int SIZE = 1 << 15;
    private static final int SLOTS_TRIED = 12;

    private final AtomicReferenceArray<JplumbLink> slots = new AtomicReferenceArray<>(SIZE + SLOTS_TRIED);
    private final boolean ownsRequests;
    private volatile boolean wasUsed; // until then no key is hashed, which is slow the first time

    /** If it owns the requests, one whose key has died can never end, and is counted as lost. */
    JplumbLinks(boolean ownsRequests) {
        this.ownsRequests = ownsRequests;
    }

    /** False if there is no room. */
    boolean put(Object key, JplumbRequest request) {
        if (!wasUsed) {
            wasUsed = true;
        }
        JplumbLink link = new JplumbLink(key, System.identityHashCode(key), request);
        for (int slot = link.hash & (SIZE - 1), end = slot + SLOTS_TRIED; slot < end; slot++) {
            JplumbLink old = slots.get(slot);
            if (old != null && old.hash == link.hash && old.request == request && old.get() == key) {
                return true;
            }
            if (isFree(old) && slots.compareAndSet(slot, old, link)) {
                return true;
            }
        }
        return false;
    }

    /** The key's request, if that has not ended. */
    JplumbRequest find(Object key, boolean removes) {
        if (key == null || !wasUsed) {
            return null;
        }
        int hash = System.identityHashCode(key);
        for (int slot = hash & (SIZE - 1), end = slot + SLOTS_TRIED; slot < end; slot++) {
            JplumbLink link = slots.get(slot);
            if (link != null && link.hash == hash && link.get() == key && !link.request.hasEnded()
                    && (!removes || slots.compareAndSet(slot, link, null))) {
                return link.request;
            }
        }
        return null;
    }

    void sweep() {
        for (int slot = 0; wasUsed && slot < slots.length(); slot++) {
            JplumbLink link = slots.get(slot);
            if (link != null && isFree(link)) {
                slots.compareAndSet(slot, link, null);
            }
        }
    }

    private boolean isFree(JplumbLink link) {
        if (link == null || link.request.hasEnded()) {
            return true;
        }
        boolean hasDied = link.get() == null;
        if (hasDied && ownsRequests) {
            link.request.lose();
        }
        return hasDied;
    }
}
