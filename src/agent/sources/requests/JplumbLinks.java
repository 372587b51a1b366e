package java.lang;

import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Finds a request by an object of the server's or the application's, by identity, and keeps no such object alive.
 *
 * <p>Its size is fixed, and it takes no lock: the scheduler of virtual threads makes tasks too, and must not block.
 * A key is in one of the few slots that follow its hash. A slot is free again once its request has ended.
 *
 * <p>A table that stays in the processor's cache comes first, and two large ones take what finds no room there.
 */
final class JplumbLinks {
    private static final int SMALL = 1 << 8;
    private static final int LARGE = 1 << 14; // over 256 KB, an array would take a page of 32 MB under JDK 11's ZGC
    private static final int SLOTS_TRIED = 12;

    private final int mask;
    private final AtomicReferenceArray<JplumbLink> slots;
    private final JplumbLinks overflow;
    private final boolean ownsRequests;
    private volatile boolean wasUsed; // until then no key is hashed, which is slow the first time

    /** If it owns the requests, one whose key has died can never end, and is counted as lost. */
    JplumbLinks(boolean ownsRequests) {
        this(SMALL, new JplumbLinks(LARGE, new JplumbLinks(LARGE, null, ownsRequests), ownsRequests), ownsRequests);
    }

    private JplumbLinks(int size, JplumbLinks overflow, boolean ownsRequests) {
        mask = size - 1;
        slots = new AtomicReferenceArray<>(size + SLOTS_TRIED);
        this.overflow = overflow;
        this.ownsRequests = ownsRequests;
    }

    /** False if there is no room. */
    boolean put(Object key, JplumbRequest request) {
        if (!wasUsed) {
            wasUsed = true;
        }
        JplumbLink link = new JplumbLink(key, System.identityHashCode(key), request);
        for (int slot = link.hash & mask, end = slot + SLOTS_TRIED; slot < end; slot++) {
            JplumbLink old = slots.get(slot);
            if (old != null && old.hash == link.hash && old.request == request && old.get() == key) {
                return true;
            }
            if (isFree(old) && slots.compareAndSet(slot, old, link)) {
                return true;
            }
        }
        return overflow != null && overflow.put(key, request);
    }

    /** The key's request, if that has not ended. */
    JplumbRequest find(Object key, boolean removes) {
        if (key == null || !wasUsed) {
            return null;
        }
        int hash = System.identityHashCode(key);
        for (int slot = hash & mask, end = slot + SLOTS_TRIED; slot < end; slot++) {
            JplumbLink link = slots.get(slot);
            if (link != null && link.hash == hash && link.get() == key && !link.request.hasEnded()
                    && (!removes || slots.compareAndSet(slot, link, null))) {
                return link.request;
            }
        }
        return overflow == null ? null : overflow.find(key, removes);
    }

    void sweep() {
        if (overflow != null) {
            overflow.sweep();
        }
        for (int slot = 0; wasUsed && slot < slots.length(); slot++) {
            JplumbLink link = slots.get(slot);
            if (link != null && isFree(link)) {
                slots.compareAndSet(slot, link, null);
            }
        }
    }

    void endUnfinished() {
        for (int slot = 0; wasUsed && slot < slots.length(); slot++) {
            JplumbLink link = slots.get(slot);
            if (link != null) {
                link.request.end(true);
            }
        }
        if (overflow != null) {
            overflow.endUnfinished();
        }
    }

    void clear() {
        for (int slot = 0; wasUsed && slot < slots.length(); slot++) {
            slots.set(slot, null);
        }
        if (overflow != null) {
            overflow.clear();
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
