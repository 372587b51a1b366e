import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;

/** Allocates known amounts: `weights MEGABYTES`, `leak MEGABYTES`, `slow SECONDS`, or `told MEGABYTES`. */
public class Allocations {
    static final int MEGABYTE = 1 << 20, HEADER = 16;
    static final List<Object> LEAKED = new ArrayList<>();
    static final Object[] CACHE = new Object[20_000];
    static volatile Object sink;
    static int turn;

    static void small() {
        for (int i = 0; i < MEGABYTE / 512; i++) {
            sink = new byte[512 - HEADER];
        }
    }

    static void large() {
        for (int i = 0; i < 2; i++) {
            sink = new byte[MEGABYTE / 2 - HEADER];
        }
    }

    static void leak() {
        for (int i = 0; i < MEGABYTE / 1024; i++) {
            LEAKED.add(new long[(1024 - HEADER) / 8]);
        }
    }

    /** Holds 20 MB, and never more. */
    static void cache() {
        for (int i = 0; i < MEGABYTE / 1024; i++) {
            CACHE[turn++ % CACHE.length] = new int[(1024 - HEADER) / 4];
        }
    }

    static void slowLeak(int seconds) throws InterruptedException {
        for (int i = 0; i < 20; i++) {
            cache();
        }
        System.out.println("READY");
        long start = System.nanoTime();
        for (int round = 0; round < 10 * seconds; round++) {
            leak();
            cache();
            small();
            if (round % 5 == 4) {
                System.gc();
            }
            Thread.sleep(Math.max(100 * (round + 1) - (System.nanoTime() - start) / 1_000_000, 0));
        }
    }

    static void doAsTold(int megabytes) {
        Scanner orders = new Scanner(System.in);
        for (System.out.println("READY"); orders.hasNextLine(); System.out.println("done")) {
            String order = orders.nextLine();
            for (int i = 0; order.equals("allocate") && i < megabytes; i++) {
                small();
            }
            if (order.equals("collect")) {
                System.gc();
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        int amount = Integer.parseInt(args[1]);
        for (int i = 0; args[0].equals("weights") && i < amount; i++) {
            small();
            large();
        }
        if (args[0].equals("leak")) {
            for (int i = 0; i < amount; i++) {
                leak();
                for (int j = 0; j < 10; j++) {
                    small();
                }
            }
            System.gc();
            for (int i = 0; i < 20; i++) {
                small();
            }
        } else if (args[0].equals("slow")) {
            slowLeak(amount);
        } else if (args[0].equals("told")) {
            doAsTold(amount);
        }
    }
}
