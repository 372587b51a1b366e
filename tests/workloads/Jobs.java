import java.util.concurrent.locks.LockSupport;

/** A thread takes the name of each job for as long as that works, allocates and sleeps. One name is not in Latin-1. */
public class Jobs {
    private static volatile Object sink;

    public static void main(String[] args) {
        new Thread(() -> {
            for (int i = 0; i < 25; i++) {
                Thread.currentThread().setName("import of a customer's file with a name that is rather long, number " + i);
                importing();
                Thread.currentThread().setName("export-\u0416\ud83d\ude00");
                exporting();
            }
        }, "worker").start();
    }

    private static void importing() {
        job();
    }

    private static void exporting() {
        job();
    }

    private static void job() {
        for (long end = System.nanoTime() + 10_000_000; System.nanoTime() < end;) {
            sink = new byte[100];
        }
        LockSupport.parkNanos(10_000_000);
    }
}
