import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Throws and catches exceptions, and prints how many. It takes orders from its arguments, or else from its input. */
public class Throwers {
    static class Plain extends Exception {
        private static final long serialVersionUID = 1;

        Plain() {
            this("made by another constructor");
        }

        Plain(String message) {
            super(message);
        }
    }

    static class Stackless extends RuntimeException {
        private static final long serialVersionUID = 1;

        Stackless() {
            super("a secret", null, false, false);
        }
    }

    static class Fussy {
        Fussy() {
            throw new IllegalArgumentException(new IllegalStateException());
        }
    }

    private static final AtomicLong OFTEN = new AtomicLong();
    private static final AtomicLong SELDOM = new AtomicLong();
    private static volatile Object nothing;
    private static volatile long sink;

    private static final Action[] COSTED = {
        () -> sink = Long.parseLong(Long.toString(sink + 1)), Throwers::checked, Throwers::often,
    };

    interface Action {
        void run() throws Exception;
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            System.out.println(obey(args));
            return;
        }
        System.out.println("READY");
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = in.readLine()) != null && !line.equals("exit");) {
            System.out.println(obey(line.split(" ")));
        }
    }

    private static String obey(String[] words) throws Exception {
        int number = Integer.parseInt(words[1]);
        switch (words[0]) {
        case "each":
            for (int i = 0; i < number; i++) {
                survive(Throwers::checked);
                survive(Throwers::error);
                survive(Fussy::new);
                survive(Throwers::implicit);
                survive(Throwers::rethrown);
            }
            return "each=" + number;
        case "implicit":
            for (int i = 0; i < number; i++) {
                survive(Throwers::implicit);
            }
            return "implicit=" + number;
        case "brink":
            return "foreign=" + brink(number);
        case "cost":
            return "picoseconds=" + cost(COSTED[number]);
        default:
            return storm(number, Integer.parseInt(words[2]));
        }
    }

    private static void survive(Action action) {
        try {
            action.run();
        } catch (Exception | AssertionError expected) {
            sink++;
        }
    }

    /** The best of several rounds, of which the first ones warm up. */
    private static long cost(Action action) {
        long best = Long.MAX_VALUE;
        for (int round = 0, calls = 100_000; round < 20; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < calls; i++) {
                survive(action);
            }
            best = Math.min(best, (System.nanoTime() - start) * 1000 / calls);
        }
        return best;
    }

    private static void checked() throws Plain {
        throw new Plain();
    }

    private static void error() {
        throw new AssertionError();
    }

    private static void implicit() {
        sink = nothing.hashCode();
    }

    private static void rethrown() {
        try {
            throw new UnsupportedOperationException();
        } finally {
            sink++;
        }
    }

    /** Creates exceptions with the stack nearly full. Returns how many catches got the wrong one. */
    private static int brink(int rounds) {
        int foreign = 0;
        for (int i = 0; i < rounds; i++) {
            foreign += overflow();
        }
        return foreign;
    }

    private static int overflow() {
        int foreign = 0;
        try {
            foreign = overflow();
        } catch (StackOverflowError full) {
            sink++;
        }
        try {
            throw new Stackless();
        } catch (Stackless | StackOverflowError expected) {
            return foreign;
        } catch (Throwable other) {
            return foreign + 1;
        }
    }

    /** Three threads throw as fast as they can from two places, while this one throws another class now and then. */
    private static String storm(int milliseconds, int depth) throws InterruptedException {
        long end = System.nanoTime() + milliseconds * 1_000_000L, rare = 0;
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
            threads.add(new Thread(() -> descend(depth, end), "stormy-" + i));
            threads.get(i).start();
        }
        for (; System.nanoTime() < end; rare++) {
            survive(Throwers::checked);
            Thread.sleep(10);
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return "often=" + OFTEN.getAndSet(0) + " seldom=" + SELDOM.getAndSet(0) + " rare=" + rare;
    }

    private static void descend(int depth, long end) {
        if (depth > 0) {
            descend(depth - 1, end);
            return;
        }
        long rounds = 0;
        for (; System.nanoTime() < end; rounds++) {
            survive(Throwers::often);
            survive(Throwers::often);
            survive(Throwers::seldom);
        }
        OFTEN.addAndGet(2 * rounds);
        SELDOM.addAndGet(rounds);
    }

    private static void often() {
        throw new Stackless();
    }

    private static void seldom() {
        throw new Stackless();
    }
}
