package com.acme.billing;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import net.vendor.store.Store;

/** An application that leaks, holds a lock and waits, all inside a library. Usage: Billing ROUNDS */
public class Billing {
    static final Object LOCK = new Object();

    static void remember() {
        Store.keep(100_000);
    }

    static void settle() throws InterruptedException {
        synchronized (LOCK) {
            Store.await(20);
        }
    }

    static void check() {
        synchronized (LOCK) {
            Store.keep(0);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(20);
        for (int round = 0; round < Integer.parseInt(args[0]); round++) {
            pool.execute(() -> {
                Store.awaitQuietly(5);
                check();
            });
            settle();
            remember();
            if (round % 10 == 0) {
                System.gc();
            }
        }
        pool.shutdown();
    }
}
