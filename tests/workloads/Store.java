package net.vendor.store;

import java.util.List;
import java.util.Vector;
import java.util.concurrent.locks.LockSupport;

/** The library that Billing calls. */
public class Store {
    static final List<byte[]> KEPT = new Vector<>();

    public static void keep(int bytes) {
        KEPT.add(new byte[bytes]);
    }

    public static void await(int millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    public static void awaitQuietly(int millis) {
        LockSupport.parkNanos(millis * 1_000_000L);
    }
}
