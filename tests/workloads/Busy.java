import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.concurrent.locks.LockSupport;

/**
 * Keeps threads busy until standard input closes, or gives a line: "exit" or "halt".
 *
 * Usage: Busy [SPINNERS [DEPTH [SLEEPERS]]]
 */
public class Busy {
    private static volatile long sink;

    public static void main(String[] args) throws IOException {
        int spinners = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        int depth = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        int sleepers = args.length > 2 ? Integer.parseInt(args[2]) : 0;
        for (int i = 0; i < sleepers; i++) {
            start("sleeper-" + i, Busy::sleep);
        }
        for (int i = 0; i < spinners; i++) {
            start(System.getProperty("name", "spinner-" + i), () -> descend(depth));
        }
        System.out.println("READY");
        String order = new BufferedReader(new InputStreamReader(System.in)).readLine();
        if ("halt".equals(order)) {
            Runtime.getRuntime().halt(0);
        }
        System.exit(0);
    }

    private static void start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
    }

    private static void sleep() {
        while (true) {
            LockSupport.park();
        }
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
        }
        while (true) {
            spin();
        }
    }

    private static void spin() {
        long x = sink | 1;
        for (int i = 0; i < 10_000; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        sink = x;
    }
}
