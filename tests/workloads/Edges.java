import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.zip.CRC32;

/**
 * Spends its time where frames are built and removed: in tiny methods, dispatch stubs, adapters, intrinsics, native
 * methods, leaf calls and throws. Each method's name begins with its depth, so that a wrong caller shows. Run it
 * with inlining off, and with the methods named *Interpreted excluded from compilation.
 *
 * Usage: java Edges CPU-SECONDS
 */
public class Edges {
    private static final RuntimeException THROWN = new RuntimeException();
    private static final Shape[] SHAPES = {new Plain(), new Locked(), new Wide()};
    private static final byte[] FROM = new byte[200], TO = new byte[200];
    private static final Object[] KEPT = new Object[20];
    private static final CRC32 CRC = new CRC32();
    private static volatile Object sink;
    private static long sum;

    interface Callable {
        int bInterface(int x);
    }

    abstract static class Shape implements Callable {
        abstract int bVirtual(int x);
    }

    static final class Plain extends Shape {
        @Override
        public int bInterface(int x) {
            return x + 1;
        }

        @Override
        int bVirtual(int x) {
            return x * 3;
        }
    }

    static final class Locked extends Shape {
        @Override
        public synchronized int bInterface(int x) {
            return x + 2;
        }

        @Override
        int bVirtual(int x) {
            return cInterpreted(x, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
        }
    }

    static final class Wide extends Shape {
        @Override
        public int bInterface(int x) {
            return x + 3;
        }

        @Override
        int bVirtual(int x) {
            return cCompiled(x, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
        }
    }

    static int cCompiled(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k) {
        return a + b + c + d + e + f + g + h + i + j + k;
    }

    static int cInterpreted(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k) {
        return a + k;
    }

    static int bInterpreted(int x) {
        return cCompiled(x, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    }

    static void cThrow() {
        throw THROWN;
    }

    static void bPassOn() {
        cThrow();
    }

    static void aRound(int i) {
        for (Shape shape : SHAPES) {
            sum += ((Callable) shape).bInterface(i) + shape.bVirtual(i);
        }
        sum += bInterpreted(i) + System.nanoTime() + (long) Math.pow(i, 1.1) + (long) Math.sin(i);
        System.arraycopy(FROM, 0, TO, 1, i & 127);
        KEPT[i & 15] = new int[i & 63];
        sink = KEPT.clone();
        CRC.update(FROM, 0, 40);
        sum += Arrays.equals(FROM, TO) || sink instanceof Runnable ? 1 : Runtime.getRuntime().freeMemory();
        try {
            if (i % 8 == 0) {
                bPassOn();
            }
        } catch (RuntimeException expected) {
            sum++;
        }
    }

    public static void main(String[] args) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long end = threads.getCurrentThreadCpuTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        for (int i = 0; i % 1024 != 0 || threads.getCurrentThreadCpuTime() < end; i++) {
            aRound(i);
        }
    }
}
