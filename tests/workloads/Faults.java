import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import java.util.regex.Pattern;

/**
 * Repeats methods that each have one well-known fault. Those that are named together run side by side, and groups run in turn.
 *
 * Usage: java Faults cpu|wall SECONDS METHOD[+METHOD]...
 */
public class Faults {
    static final Pattern WORDS = Pattern.compile("(.*a){6}!");
    static final Logger LOG = Logger.getLogger("faults");
    static final List<Integer> NUMBERS = new ArrayList<>();
    static final Map<Integer, byte[]> SESSIONS = new HashMap<>();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Semaphore TURN = new Semaphore(1);
    static final BlockingQueue<Object> CONNECTIONS = new LinkedBlockingQueue<>(Collections.singleton(new Object()));
    static final Object FIRST = new Object(), SECOND = new Object();
    static final Object[] KEPT = new Object[1024];
    static volatile long sink;

    static void backtrack() {
        sink += WORDS.matcher("aaaaaaaaaaaaaaaaaaaa").matches() ? 1 : 0;
    }

    static void compileEachTime() {
        sink += "a".matches("(?:[b-f]+|[g-k]{2,3}|\\p{Lu}\\d+|x(y|z)*){" + sink % 9 + "}") ? 1 : 2;
    }

    static void logEachItem() {
        LOG.info("item " + sink++);
    }

    static void box() {
        for (int i = 0; i < KEPT.length; i++) {
            KEPT[i] = 1000L + i;
        }
    }

    static void lookUp() throws ReflectiveOperationException {
        sink += String.class.getMethods().length + String.class.getDeclaredMethod("length").getModifiers();
    }

    static void format() {
        sink += String.format("%08x %s", sink, "text").length();
    }

    static void search() {
        sink += NUMBERS.indexOf(-1);
    }

    static void compute() {
        long sum = sink;
        for (int i = 0; i < 100_000; i++) {
            sum = sum * 31 + (sum >>> 7);
        }
        sink = sum;
    }

    static void parse() {
        try {
            sink += Integer.parseInt("none");
        } catch (NumberFormatException word) {
            sink++;
        }
    }

    /** C2 leaves the safepoint poll out of this loop, under the parallel collector. */
    static void spin(int rounds) {
        long sum = sink;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + (sum >>> 7) + i;
        }
        sink = sum;
    }

    static void spinLong() {
        for (int i = 0; i < 3000; i++) {
            spin(100);
        }
        spin(200_000_000);
    }

    static void dumpThreads() throws InterruptedException {
        Thread.getAllStackTraces();
        Thread.sleep(20);
    }

    static void collect() throws InterruptedException {
        System.gc();
        Thread.sleep(20);
    }

    static void churn() {
        SESSIONS.put((int) (sink++ % 300_000), new byte[100]);
    }

    static void leak() throws InterruptedException {
        SESSIONS.put(SESSIONS.size(), new byte[64 * 1024]);
        for (int i = 0; i < 20; i++) {
            KEPT[0] = new byte[16 * 1024];
        }
        Thread.sleep(2);
    }

    /** No fault: a cache of 20 MB, whose evicted entries are dead in the old generation. */
    static void cache() throws InterruptedException {
        KEPT[(int) (sink++ % KEPT.length)] = new byte[20 * 1024];
        if (sink % 8 == 0) {
            Thread.sleep(1);
        }
    }

    /** No fault: a worker with nothing to do. */
    static void awaitJob() throws InterruptedException {
        WorkerPool.acquireTask();
    }

    static class WorkerPool {
        static Object acquireTask() throws InterruptedException {
            return new LinkedBlockingQueue<>().take();
        }
    }

    static void holdMonitor() throws InterruptedException {
        synchronized (Faults.class) {
            Thread.sleep(30);
        }
        Thread.sleep(1);
    }

    static void holdLock() throws InterruptedException {
        LOCK.lock();
        try {
            Thread.sleep(30);
        } finally {
            LOCK.unlock();
        }
        Thread.sleep(1);
    }

    static void borrow() throws InterruptedException {
        Object connection = CONNECTIONS.take();
        Thread.sleep(30);
        CONNECTIONS.add(connection);
        Thread.sleep(1);
    }

    static void limit() throws InterruptedException {
        TURN.acquire();
        Thread.sleep(30);
        TURN.release();
        Thread.sleep(1);
    }

    static void take(Object outer, Object inner) throws InterruptedException {
        synchronized (outer) {
            Thread.sleep(100);
            synchronized (inner) {
                sink++;
            }
        }
    }

    static void takeForwards() throws InterruptedException {
        take(FIRST, SECOND);
    }

    static void takeBackwards() throws InterruptedException {
        take(SECOND, FIRST);
    }

    static void askSlowServer() throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket socket = new Socket(silent.getInetAddress(), silent.getLocalPort())) {
            socket.setSoTimeout(300);
            sink += socket.getInputStream().read();
        } catch (java.net.SocketTimeoutException late) {
            sink++;
        }
    }

    static void writeEachByte() throws IOException {
        try (FileOutputStream file = new FileOutputStream("faults.bytes")) {
            for (int i = 0; i < 10_000; i++) {
                file.write(i);
            }
        }
    }

    static void sleepPinned() {
        synchronized (Thread.currentThread()) {
            try {
                Thread.sleep(50);
            } catch (InterruptedException unexpected) {
                throw new IllegalStateException(unexpected);
            }
        }
    }

    static void pin() throws ReflectiveOperationException, InterruptedException {
        Runnable task = Faults::sleepPinned;
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    static Object work() throws InterruptedException {
        Thread.sleep(100);
        return null;
    }

    static void fillPool() throws InterruptedException {
        ExecutorService pool = Executors.newFixedThreadPool(3);
        pool.invokeAll(Collections.nCopies(90, (Callable<Object>) Faults::work));
        pool.shutdown();
    }

    static Thread repeat(Method method, long time, LongSupplier clock) {
        Thread thread = new Thread(() -> {
            try {
                for (long end = clock.getAsLong() + time, left = time; left > 0; left = end - clock.getAsLong()) {
                    for (long until = System.nanoTime() + left; System.nanoTime() < until; ) {
                        method.invoke(null);
                    }
                }
            } catch (ReflectiveOperationException unexpected) {
                throw new IllegalStateException(unexpected);
            }
        });
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        LOG.setUseParentHandlers(false);
        LOG.addHandler(new StreamHandler(new OutputStream() {
            @Override
            public void write(int ignored) {}
        }, new SimpleFormatter()));
        for (int i = 0; i < 100_000; i++) {
            NUMBERS.add(i);
        }
        boolean isCpuTime = args[0].equals("cpu");
        LongSupplier clock = isCpuTime ? ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime : System::nanoTime;
        long time = (long) (Double.parseDouble(args[1]) * 1e9);
        for (int group = 2; group < args.length; group++) {
            long end = System.nanoTime() + time;
            List<Thread> threads = new ArrayList<>();
            for (String name : args[group].split("\\+")) {
                threads.add(repeat(Faults.class.getDeclaredMethod(name), time, clock));
            }
            for (Thread thread : threads) { // one may be deadlocked
                thread.join(isCpuTime ? 0 : Math.max((end - System.nanoTime()) / 1_000_000, 0) + 200);
            }
        }
    }
}
