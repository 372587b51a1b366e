import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Causes young and full collections, thread dumps, and safepoints that a loop comes late to.
 *
 * It prints READY, does one round for each line of input, and answers each with a line.
 */
public class Pauses {
    static final List<int[]> LIVE = new ArrayList<>();
    static volatile Object garbage;
    static volatile long sink;
    static volatile boolean isSpinning;

    /** With -XX:-UseCountedLoopSafepoints, C2 leaves the poll out of this loop. */
    static long checksum(int rounds) {
        long sum = 1;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + (sum >>> 7) + i;
        }
        return sum;
    }

    static void punctual() {
        while (isSpinning) {
            sink++;
        }
    }

    static void round() throws InterruptedException {
        for (int i = 0; i < 4; i++) {
            for (int k = 0; k < 150_000; k++) {
                garbage = new byte[500];
            }
            System.gc();
            Thread late = new Thread(() -> sink += checksum(100_000_000), "late");
            Thread other = new Thread(Pauses::punctual, "punctual");
            isSpinning = true;
            late.start();
            other.start();
            Thread.sleep(30);
            garbage = Thread.getAllStackTraces();
            late.join();
            isSpinning = false;
            other.join();
        }
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        for (int i = 0; i < 300_000; i++) {
            LIVE.add(new int[1]);
        }
        for (int i = 0; i < 20_000; i++) {
            sink += checksum(1000);
        }
        System.out.println("READY");
        for (int read; (read = System.in.read()) >= 0;) {
            if (read == '\n') {
                round();
                System.out.println("done");
            }
        }
    }
}
