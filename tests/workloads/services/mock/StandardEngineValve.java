package org.apache.catalina.core;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;

/**
 * Stands in for Tomcat, to reach states that no client can cause at will. It prints READY, and after a line it does
 * what its argument says and prints a number. It exits after a second line.
 */
public class StandardEngineValve {
    static final Runnable NOTHING = () -> {};
    static Object kept;

    static void invoke(HttpServletRequest request, Runnable handler) {
        handler.run();
    }

    /** More requests than the writer can keep up with. Returns how many. */
    static int flood() {
        int count = 2_000_000;
        IntStream.range(0, count).parallel().forEach(i -> invoke(new HttpServletRequest("/flood"), NOTHING));
        return count;
    }

    static void fillHeap() {
        for (int size = 1 << 18; size > 0;) {
            try {
                Object[] more = new Object[size];
                more[0] = kept;
                kept = more;
            } catch (OutOfMemoryError full) {
                size /= 8;
            }
        }
    }

    /** The heap is full as one request ends, and as the next begins. Returns how many there were in all. */
    static int exhaust() {
        HttpServletRequest first = new HttpServletRequest("/first"), second = new HttpServletRequest("/second");
        Runnable fill = StandardEngineValve::fillHeap;
        for (int i = 0; i < 1000; i++) {
            invoke(new HttpServletRequest("/warm"), NOTHING);
        }
        invoke(first, fill);
        fillHeap();
        invoke(second, NOTHING);
        kept = null;
        invoke(new HttpServletRequest("/after"), NOTHING);
        return 1003;
    }

    /** A request leaves a task that never runs. Returns how many of the request and its target outlive it. */
    static int linger() {
        HttpServletRequest request = new HttpServletRequest(new String("/linger?query"));
        WeakReference<?>[] references = {new WeakReference<>(request), new WeakReference<>(request.getRequestURI())};
        invoke(request, () -> kept = new FutureTask<>(NOTHING, null));
        request = null;
        System.gc();
        return (references[0].get() == null ? 0 : 1) + (references[1].get() == null ? 0 : 1);
    }

    /** For ever: a request begins a task in a pool of one thread, and after a line that task ends. Each step prints 0. */
    static void straddle() throws IOException {
        ExecutorService pool = Executors.newSingleThreadExecutor();
        Semaphore begun = new Semaphore(0), mayEnd = new Semaphore(0);
        do {
            invoke(new HttpServletRequest("/straddle"), () -> {
                pool.execute(() -> {
                    begun.release();
                    mayEnd.acquireUninterruptibly();
                });
                begun.acquireUninterruptibly();
            });
            System.out.println(0);
            System.in.read();
            mayEnd.release();
            System.out.println(0);
        } while (System.in.read() >= 0);
    }

    /** Some requests end, and then as many hang. Returns how many do each. */
    static int hang() {
        Semaphore begun = new Semaphore(0), never = new Semaphore(0);
        int count = 20;
        for (int i = 0; i < count; i++) {
            new Thread(() -> {
                invoke(new HttpServletRequest("/quick"), NOTHING);
                invoke(new HttpServletRequest("/hang"), () -> {
                    begun.release();
                    never.acquireUninterruptibly();
                });
            }).start();
        }
        begun.acquireUninterruptibly(count);
        return count;
    }

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        System.out.println("READY");
        System.in.read();
        System.out.println(StandardEngineValve.class.getDeclaredMethod(args[0]).invoke(null));
        System.in.read();
    }
}
