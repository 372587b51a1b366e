import java.nio.file.Paths;
import jplumb.Profiler;
import jplumb.Span;

/** Uses jplumb.jar. Usage: Spans absent | control FILE [virtual] | waiting | flood | cost | tracedCost */
public class Spans {
    static volatile long sink;

    /** Time without a core does not count. A virtual thread has no CPU clock to go by. */
    static void spin(long millis) {
        for (long left = millis * 1_000_000, last = System.nanoTime(); left > 0;) {
            long now = System.nanoTime();
            left -= Math.min(now - last, 200_000);
            last = now;
        }
    }

    static void inside() {
        spin(20);
    }

    static void outside() {
        spin(20);
    }

    static void some(int count) {
        for (int i = 0; i < count; i++) {
            Span span = Span.begin("odd <b>\u001b name \ud83d\ude00").traceId("id-" + i).label("number", i).label(null, null);
            span.wrap(Spans::inside).run();
            span.end();
            span.end();
            outside();
        }
    }

    static void control(String file) {
        some(1);
        Profiler.start("interval=1ms");
        some(20);
        try {
            Profiler.start("");
        } catch (IllegalStateException refusal) {
            System.out.println(refusal.getMessage());
        }
        Profiler.stop();
        some(1);
        Profiler.dump(Paths.get(file));
    }

    static void emptySpan() {
        Span.begin("empty").end();
    }

    static long traced(long value) {
        return value * 31 + 1;
    }

    static void tracedCall() {
        sink = traced(sink);
    }

    /** In bursts that the agent can keep up with, so that none is dropped. */
    static void cost(Runnable action) throws InterruptedException {
        long[] bursts = new long[201];
        for (int burst = 0; burst < bursts.length; burst++) {
            long start = System.nanoTime();
            for (int i = 0; i < 4000; i++) {
                action.run();
            }
            bursts[burst] = System.nanoTime() - start;
            Thread.sleep(20);
        }
        java.util.Arrays.sort(bursts);
        System.out.println("picoseconds=" + bursts[bursts.length / 2] / 4);
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "control":
                Thread caller = new Thread(() -> control(args[1]));
                if (args.length > 2) {
                    caller = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, caller);
                } else {
                    caller.start();
                }
                caller.join();
                break;
            case "waiting":
                some(1);
                System.out.println("READY");
                System.in.read();
                some(10);
                break;
            case "flood":
                for (int i = 0; i < 1_000_000; i++) {
                    emptySpan();
                }
                break;
            case "cost":
                cost(Spans::emptySpan);
                break;
            case "tracedCost":
                cost(Spans::tracedCall);
                break;
            default:
                some(2);
        }
    }
}
