import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * For each line of input, leaks so many megabytes in each of five ways. The argument is how many megabytes of small
 * objects to fill the heap with first.
 */
public class HeapLeaks {
    static final String SECRET = "a value that no file may hold";
    static final int SIZE = 16 * 1024;
    static final Map<Object, Session> SESSIONS = new HashMap<>();
    static final Bus BUS = new Bus();
    static final ThreadLocal<List<Object>> CONTEXT = ThreadLocal.withInitial(LinkedList::new);
    static final List<Object> PLUGINS = new ArrayList<>();
    static final List<WeakReference<Object>> WATCHED = new ArrayList<>();
    static final List<Map<Long, Object>> BALLAST = new ArrayList<>();

    static class Session {
        final String user = SECRET;
        Object cart;
    }

    static class Bus {
        final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    }

    static class Screen implements Runnable {
        Object pixels;

        @Override
        public void run() {}
    }

    /** Each copy of this class is in a loader of its own. */
    public static class Plugin implements Runnable {
        static final List<Object> TABLES = new ArrayList<>();

        @Override
        public void run() {
            for (int i = 0; i < 64; i++) {
                TABLES.add(new double[2048]);
            }
        }
    }

    static void logIn() {
        Session session = new Session();
        session.cart = new byte[SIZE];
        SESSIONS.put(SECRET + SESSIONS.size(), session);
        WATCHED.add(new WeakReference<>(session.cart));
    }

    static void show() {
        Screen screen = new Screen();
        screen.pixels = new int[SIZE / 4];
        BUS.listeners.add(screen);
    }

    static void serve() {
        CONTEXT.get().add(new long[SIZE / 8]);
    }

    static void deploy() throws Exception {
        URL path = HeapLeaks.class.getProtectionDomain().getCodeSource().getLocation();
        ClassLoader loader = new URLClassLoader(new URL[] {path}, null);
        Runnable plugin = (Runnable) loader.loadClass("HeapLeaks$Plugin").getDeclaredConstructor().newInstance();
        plugin.run();
        PLUGINS.add(plugin);
    }

    static void collect(List<Object> results) {
        results.add(new char[SIZE / 2]);
    }

    public static void main(String[] args) throws Exception {
        for (int megabytes = 0; megabytes < Integer.parseInt(args[0]); megabytes += 64) {
            Map<Long, Object> map = new HashMap<>();
            for (long key = 0; key < 850_000; key++) {
                map.put(key, new int[1]);
            }
            BALLAST.add(map);
        }
        ExecutorService pool = Executors.newSingleThreadExecutor(task -> new Thread(task, "worker"));
        List<Object> results = new ArrayList<>();
        Map<Object, Session> sessions = SESSIONS;
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null && !line.equals("exit"); ) {
            for (int i = 0; i < Integer.parseInt(line) * 64; i++) {
                logIn();
                show();
                pool.submit(HeapLeaks::serve).get();
                collect(results);
                if (i % 64 == 0) {
                    deploy();
                }
            }
            System.out.println("sessions=" + sessions.size() + " results=" + results.size());
        }
        pool.shutdown();
    }
}
