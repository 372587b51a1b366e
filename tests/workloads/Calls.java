import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.function.Supplier;

/**
 * Makes calls that can be counted. For each number on its input it makes so many rounds, and prints a line.
 * The line "metaspace" prints the bytes in use there, and "natives" a sum of what native methods return.
 * "flood" calls plain() half a million times.
 */
public class Calls {
    static long sink;

    static class Thing implements Supplier<String> {
        final long size;

        Thing(long size) {
            this(size > 0 ? new StringBuilder().append(size) : null, size);
        }

        Thing(Object unused, long size) {
            if (size % 3 == 0) {
                throw new IllegalArgumentException();
            }
            this.size = size;
        }

        @Override
        public String get() { // has a bridge
            return "thing";
        }
    }

    static double plain(int round, double scale) {
        switch (round % 4) {
            case 0:
                return scale;
            case 1:
                synchronized (Calls.class) {
                    return round * scale;
                }
            default:
                return -scale;
        }
    }

    static void throwing(int round) {
        if (round % 3 == 0) {
            throw new IllegalStateException();
        }
    }

    static void sometimesSlow(int round) throws InterruptedException {
        Thread.sleep(round % 100 == 0 ? 60 : 1);
    }

    static void round(int round) throws InterruptedException {
        sink += (long) plain(round, 2);
        try {
            throwing(round);
        } catch (IllegalStateException expected) {
            sink++;
        }
        try {
            Supplier<String> thing = new Thing(round);
            sink += thing.get().length();
        } catch (IllegalArgumentException expected) {
            sink++;
        }
        sometimesSlow(round);
    }

    /** With arguments in floating-point registers and on the stack, and with an exception. */
    static long callNatives() {
        java.util.zip.Deflater deflater = new java.util.zip.Deflater();
        byte[] packed = new byte[100];
        deflater.setInput(new byte[1000], 3, 900);
        deflater.finish();
        long sum = deflater.deflate(packed, 5, 90) + java.util.Arrays.hashCode(packed);
        try {
            java.lang.reflect.Array.getLength("no array");
        } catch (IllegalArgumentException expected) {
            sum++;
        }
        return sum + (long) (1e9 * StrictMath.atan2(0.3, 7));
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("READY");
        for (String line; (line = input.readLine()) != null && !line.equals("exit");) {
            sink = 0;
            if (line.equals("metaspace")) {
                java.lang.management.ManagementFactory.getMemoryPoolMXBeans().stream()
                        .filter(pool -> pool.getName().equals("Metaspace"))
                        .forEach(pool -> sink = pool.getUsage().getUsed());
            } else if (line.equals("natives")) {
                sink = callNatives();
            } else if (line.equals("flood")) {
                for (int round = 0; round < 500_000; round++) {
                    sink += (long) plain(round, 2);
                }
            } else {
                for (int round = 0; round < Integer.parseInt(line); round++) {
                    round(round);
                }
            }
            System.out.println(sink);
        }
    }
}
