/**
 * Works for some microseconds and then makes a blocking call in C, over and over. Prints how many of the calls were
 * cut short. With "alarm" the library has a signal of its own, which must end a wait that has no timeout.
 *
 * Usage: Waits LIBRARY poll|epoll|select|sleep|receive|alarm SECONDS. waits.c has the other half.
 */
public class Waits {
    private static volatile long sink;

    private static native boolean isCutShort(String call);

    @SuppressWarnings("restricted")
    public static void main(String[] args) {
        System.load(args[0]);
        int calls = 0;
        int cutShort = 0;
        for (long end = System.nanoTime() + (long) (Double.parseDouble(args[2]) * 1e9); System.nanoTime() < end; calls++) {
            work();
            cutShort += isCutShort(args[1]) ? 1 : 0;
        }
        System.out.println("calls=" + calls + " cut_short=" + cutShort);
    }

    private static void work() {
        for (long end = System.nanoTime() + 150_000; System.nanoTime() < end;) {
            sink++;
        }
    }
}
