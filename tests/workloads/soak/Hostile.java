import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.IntUnaryOperator;

/** Programs that make life hard for a profiler, as rounds for Soak. */
public class Hostile {
    static volatile Object sink;

    static long mix(long seed, int times) {
        long x = seed | 1;
        for (int i = 0; i < times; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        return x;
    }

    /** Runs `work` here while another thread repeats `trouble`. */
    static Object beside(Callable<?> trouble, Callable<?> work) throws Exception {
        CompletableFuture<Object> result = new CompletableFuture<>();
        ExecutorService other = Executors.newSingleThreadExecutor();
        Future<?> troubled = other.submit(() -> {
            while (!result.isDone()) {
                trouble.call();
            }
            return null;
        });
        other.shutdown();
        result.complete(work.call());
        troubled.get();
        return result.get();
    }

    /** Deep stacks of compiled frames, which all depend on a call site that keeps changing. */
    static class Deoptimizing implements Callable<Object> {
        static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 3));
        static final MethodHandle THREE = SITE.dynamicInvoker();

        static long descend(int depth) throws Throwable {
            return (int) THREE.invokeExact() + (depth == 0 ? mix(1, 300) : descend(depth - 1));
        }

        @Override
        public Object call() throws Exception {
            return beside(() -> {
                Thread.sleep(5);
                SITE.setTarget(MethodHandles.constant(int.class, 3));
                return null;
            }, () -> {
                long sum = 0;
                for (int i = 0; i < 30_000; i++) {
                    try {
                        sum += descend(i % 200);
                    } catch (Throwable unexpected) {
                        throw new AssertionError(unexpected);
                    }
                }
                return sum;
            });
        }
    }

    /** A signal's frame must fit beside the guard pages. */
    static class Overflowing implements Callable<Object> {
        static long plain(long depth) {
            return plain(depth + 1) + 1;
        }

        /** Goes on at the very edge of the stack, with the calls that the agent hears of. */
        static void lingering(int[] tries) {
            try {
                lingering(tries);
            } catch (StackOverflowError edge) {
                synchronized (tries) {
                    sink = new byte[2000];
                    sink = mix(1, 2000);
                }
                if (--tries[0] > 0) {
                    throw edge;
                }
            }
        }

        static int overflow() {
            lingering(new int[] {200});
            try {
                return (int) plain(0);
            } catch (StackOverflowError expected) {
                return 1;
            }
        }

        @Override
        public Object call() throws Exception {
            int[] caught = {0};
            Thread small = new Thread(null, () -> caught[0] = overflow(), "small stack", 256 * 1024);
            small.start();
            int here = overflow();
            small.join();
            return here + caught[0];
        }
    }

    static class Exhausting implements Callable<Object> {
        static void fill(int size) {
            for (Object[] chain = null; ; ) {
                chain = new Object[] {chain, new byte[size]};
            }
        }

        @Override
        public Object call() {
            int caught = 0;
            for (int size = 2000; size < 5_000_000; size *= 40) {
                try {
                    fill(size);
                } catch (OutOfMemoryError expected) {
                    caught++;
                }
            }
            return caught;
        }
    }

    /** Brief threads that fight over two locks: platform ones, and virtual ones where there are any. */
    static class ThreadStorm implements Callable<Object> {
        private final ReentrantLock lock = new ReentrantLock();
        private long inMonitor, inLock;

        private void work() {
            synchronized (this) {
                inMonitor += mix(1, 5000);
            }
            Thread.currentThread().setName("storm-" + System.nanoTime() % 1000);
            LockSupport.parkNanos(50_000);
            lock.lock();
            inLock += mix(2, 5000);
            lock.unlock();
        }

        private Thread start(boolean virtual) throws ReflectiveOperationException {
            Runnable task = this::work;
            try {
                if (virtual) {
                    return (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
                }
            } catch (NoSuchMethodException before21) {
                // A platform thread will do.
            }
            Thread thread = new Thread(task);
            thread.start();
            return thread;
        }

        @Override
        public Object call() throws Exception {
            inMonitor = inLock = 0;
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < 600; i++) {
                threads.add(start(i % 3 > 0));
            }
            for (Thread thread : threads) {
                thread.join();
            }
            return inMonitor + inLock;
        }
    }

    /** Hot code and allocations in classes that are unloaded at once. */
    static class Unloading implements Callable<Object> {
        public static class Plugin implements IntUnaryOperator {
            @Override
            public int applyAsInt(int seed) {
                Plugin[] others = new Plugin[seed % 50 + 1];
                others[0] = new Plugin();
                int x = seed + others.length;
                for (int i = 0; i < 50; i++) {
                    x = x * 31 + (x >>> 7);
                }
                return x;
            }
        }

        static class Loader extends ClassLoader {
            IntUnaryOperator plugin() throws Exception {
                byte[] code = Redefining.codeOf(Plugin.class);
                return (IntUnaryOperator) defineClass(null, code, 0, code.length).getConstructor().newInstance();
            }
        }

        @Override
        public Object call() throws Exception {
            long sum = 0;
            for (int copies = 0; copies < 20; copies++) {
                IntUnaryOperator plugin = new Loader().plugin();
                for (int i = 0; i < 30_000; i++) {
                    sum += plugin.applyAsInt(i);
                }
            }
            System.gc();
            return sum;
        }
    }

    /** Calls that go through the JVM's dispatch stubs. */
    static class Megamorphic implements Callable<Object> {
        private final IntUnaryOperator[] steps = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7, x -> -x};

        @Override
        public Object call() {
            int x = 0;
            for (int i = 0; i < 2_000_000; i++) {
                x = steps[i % steps.length].applyAsInt(x);
            }
            return x;
        }
    }

    /** Deep stacks full of references, which a concurrent collector keeps visiting. */
    static class Collecting implements Callable<Object> {
        static long descend(int depth, long[] held) {
            if (depth > 0) {
                return held[0] + descend(depth - 1, new long[] {depth});
            }
            for (int i = 0; i < 2000; i++) {
                sink = new byte[1000];
            }
            return 0;
        }

        @Override
        public Object call() throws Exception {
            return beside(() -> {
                System.gc();
                Thread.sleep(5);
                return null;
            }, () -> descend(1500, new long[1]) + descend(500, new long[1]));
        }
    }
}
