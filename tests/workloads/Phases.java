import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * Keeps a thread in each state, while main computes in `early` and then in `late`, with a collection after each.
 *
 * Usage: Phases MILLISECONDS   (of each phase)
 */
public class Phases {
    private static final Object LOCK = new Object();
    private static volatile long sink;

    interface Task {
        void run() throws IOException, InterruptedException;
    }

    static Thread start(String name, Task task) {
        Thread thread = new Thread(() -> {
            try {
                task.run();
            } catch (IOException | InterruptedException unexpected) {
                throw new IllegalStateException(unexpected);
            }
        }, name);
        thread.start();
        return thread;
    }

    static void spin(long millis) {
        for (long end = System.nanoTime() + millis * 1_000_000; System.nanoTime() < end; ) {
            for (int i = 0; i < 10_000; i++) {
                sink++;
            }
        }
    }

    static void early(long millis) {
        spin(millis);
    }

    static void late(long millis) {
        spin(millis);
    }

    static void enter() {
        synchronized (LOCK) {
            sink++;
        }
    }

    public static void main(String[] args) throws Exception {
        long millis = Long.parseLong(args[0]);
        CountDownLatch done = new CountDownLatch(1);
        ExecutorService pool = Executors.newSingleThreadExecutor(task -> new Thread(task, "idler"));
        pool.submit(() -> sink).get();
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket accepted = server.accept()) {
            Thread reader = start("reader", () -> sink += client.getInputStream().read());
            Thread sleeper = start("sleeper", () -> {
                while (done.getCount() > 0) {
                    Thread.sleep(100);
                }
            });
            Thread blocked;
            synchronized (LOCK) {
                blocked = start("blocked", Phases::enter);
                early(millis);
                System.gc();
                late(millis);
                System.gc();
            }
            accepted.getOutputStream().write(1);
            done.countDown();
            for (Thread thread : new Thread[] {reader, sleeper, blocked}) {
                thread.join();
            }
        }
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
    }
}
