import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Threads that wait: `lives SECONDS`, `timeouts MILLISECONDS`, after input `later THREADS`, and until input
 * `pool THREADS` or `selectors THREADS`.
 */
public class Sleepers {
    static final List<Thread> THREADS = new ArrayList<>();
    static long sum;

    /** The thread prints how long it took. */
    static void start(String name, Callable<?> work) {
        Thread thread = new Thread(() -> {
            long start = System.nanoTime();
            try {
                work.call();
            } catch (SocketTimeoutException expected) {
                sum++;
            } catch (Exception unexpected) {
                throw new IllegalStateException(unexpected);
            }
            System.out.println(name + "=" + (System.nanoTime() - start));
        }, name);
        thread.setDaemon(true);
        thread.start();
        THREADS.add(thread);
    }

    static void spin(long end) {
        while (System.nanoTime() < end) {
            sum++;
        }
    }

    static void shortNap() {
        LockSupport.parkNanos(15_000_000);
    }

    static void longNap() {
        LockSupport.parkNanos(45_000_000);
    }

    static void lives(long milliseconds) throws InterruptedException {
        long end = System.nanoTime() + milliseconds * 1_000_000;
        ExecutorService pool = Executors.newFixedThreadPool(4);
        for (int i = 0; i < 4; i++) {
            pool.submit(() -> {});
        }
        start("busy", Executors.callable(() -> spin(end)));
        start("napper", Executors.callable(() -> {
            while (System.nanoTime() < end) {
                shortNap();
                longNap();
            }
        }));
        Thread.sleep(milliseconds / 4);
        start("sleeper", () -> {
            Thread.sleep(milliseconds / 2);
            return null;
        });
        join();
        pool.shutdown();
    }

    /** A listener that accepts nothing drops connections once its queue is full. */
    static void timeouts(int timeout) throws IOException, InterruptedException {
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket lonely = new ServerSocket(0, 1, loopback);
                ServerSocket full = new ServerSocket(0, 1, loopback);
                Socket first = new Socket(loopback, full.getLocalPort());
                Socket second = new Socket(loopback, full.getLocalPort());
                Socket third = new Socket();
                Selector selector = Selector.open()) {
            lonely.setSoTimeout(timeout);
            first.setSoTimeout(timeout);
            start("accept", lonely::accept);
            start("read", first.getInputStream()::read);
            start("select", () -> selector.select(timeout));
            start("connect", () -> {
                third.connect(new InetSocketAddress(loopback, second.getPort()), timeout);
                return null;
            });
            join();
        }
    }

    static void later(int threads) throws IOException, InterruptedException {
        System.out.println("READY");
        System.in.read();
        for (int i = 0; i < threads; i++) {
            start("later" + i, () -> {
                Thread.sleep(2000);
                return null;
            });
            Thread.sleep(40);
        }
        join();
    }

    static void join() throws InterruptedException {
        for (Thread thread : THREADS) {
            thread.join();
        }
    }

    public static void main(String[] args) throws Exception {
        int amount = Integer.parseInt(args[1]);
        if (args[0].equals("lives")) {
            lives(amount * 1000L);
        } else if (args[0].equals("timeouts")) {
            timeouts(amount);
        } else if (args[0].equals("later")) {
            later(amount);
        } else {
            ExecutorService pool = Executors.newFixedThreadPool(amount);
            for (int i = 0; i < amount; i++) {
                if (args[0].equals("pool")) {
                    pool.submit(() -> {});
                } else {
                    start("loop", Selector.open()::select);
                }
            }
            pool.awaitTermination(200, TimeUnit.MILLISECONDS);
            System.out.println("READY");
            System.in.read();
            pool.shutdown();
        }
    }
}
