import java.io.IOException;
import java.util.concurrent.Semaphore;

/**
 * Two threads take turns, and each works for 20 us in its turn. For each byte of input they do a round of turns, and
 * then print a line.
 *
 * Usage: HandOver TURNS_IN_A_ROUND
 */
public class HandOver {
    private static final Semaphore[] TURNS = {new Semaphore(0), new Semaphore(0)};

    public static void main(String[] args) throws IOException {
        int turns = Integer.parseInt(args[0]);
        Thread partner = new Thread(() -> {
            while (true) {
                TURNS[1].acquireUninterruptibly();
                work();
                TURNS[0].release();
            }
        }, "partner");
        partner.setDaemon(true);
        partner.start();
        System.out.println("READY");
        while (System.in.read() >= 0) {
            for (int turn = 0; turn < turns; turn += 2) {
                work();
                TURNS[1].release();
                TURNS[0].acquireUninterruptibly();
            }
            System.out.println("done");
        }
    }

    private static void work() {
        for (long end = System.nanoTime() + 20_000; System.nanoTime() < end;) {
            Thread.interrupted();
        }
    }
}
