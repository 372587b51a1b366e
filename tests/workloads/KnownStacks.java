import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.IntUnaryOperator;

/** Reaches `spin` in several ways, and prints the JVM's own trace of each, from the caller of `point` outwards. */
public class KnownStacks {
    private static boolean printing;
    private static volatile int sink;

    interface Shape {
        int area(int size);
    }

    static final class Square implements Shape {
        @Override
        public int area(int size) {
            return point(size) + 1;
        }
    }

    static final class Circle implements Shape {
        @Override
        public synchronized int area(int size) {
            return point(size) + 2;
        }
    }

    static final class Built {
        final int value;

        Built(int size) {
            value = point(size);
        }
    }

    public static void main(String[] args) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        Shape[] shapes = {new Square(), new Circle(), size -> point(size) + 3};
        long end = Long.MAX_VALUE;
        for (int round = 0; round % 64 != 0 || threads.getCurrentThreadCpuTime() < end; round++) {
            printing = round == 0;
            sink = everyWay(shapes, round);
            end = printing ? threads.getCurrentThreadCpuTime() + (long) (Double.parseDouble(args[0]) * 1e9) : end;
        }
    }

    private static int everyWay(Shape[] shapes, int size) {
        int sum = recurse(5, size);
        for (Shape shape : shapes) {
            sum += shape.area(size);
        }
        IntUnaryOperator reference = KnownStacks::manyArguments;
        sum += reference.applyAsInt(size);
        return sum + new Built(size).value;
    }

    private static int recurse(int depth, int size) {
        if (depth == 0) {
            return point(size);
        }
        return recurse(depth - 1, size) + 1;
    }

    private static int manyArguments(int size) {
        return onTheStack(size, 1L, 2.0, 3, 4L, 5, 6, 7, 8, 9);
    }

    private static int onTheStack(int size, long a, double b, int c, long d, int e, int f, int g, int h, int i) {
        return point(size) + (int) (a + b + c + d + e + f + g + h + i);
    }

    private static int point(int size) {
        if (printing) {
            StackTraceElement[] trace = new Throwable().getStackTrace();
            StringBuilder line = new StringBuilder("trace");
            for (int i = 1; i < trace.length; i++) {
                line.append(' ').append(trace[i].getClassName()).append('.').append(trace[i].getMethodName());
                int number = trace[i].getLineNumber(); // for "none", JDK 8 gives a million plus the bytecode index
                line.append(':').append(number > 0 && number < 1_000_000 ? number : 0);
            }
            System.out.println(line);
        }
        return spin(size);
    }

    private static int spin(int seed) {
        int x = seed | 1;
        for (int i = 0; i < 500; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        return x;
    }
}
