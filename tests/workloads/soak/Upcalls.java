import java.util.concurrent.Callable;

/** Rounds for Soak that cross into C, where upcalls.c has the other half. The argument is that library. */
@SuppressWarnings("restricted")
public class Upcalls {
    static {
        System.load(Soak.arguments[0]);
    }

    /** Calls `up`. */
    static native long down(int depth);

    /** The same on a new thread, which attaches to the JVM and leaves it again. */
    static native long downOnForeignThread(int depth);

    /** Loads a library and calls its `work`. */
    static native long useLibrary(String path, boolean keep);

    static long up(int depth) {
        return depth == 0 ? Hostile.mix(1, 3000) : 1 + down(depth - 1);
    }

    static class Jni implements Callable<Object> {
        @Override
        public Object call() {
            long sum = 0;
            for (int i = 0; i < 2000; i++) {
                sum += i % 20 == 0 ? downOnForeignThread(i % 30) : down(i % 30);
            }
            return sum;
        }
    }

    /** Allocates in every way on two threads, contends for native locks, and forks. The library is leaks.c. */
    static class Memory implements Callable<Object> {
        Memory() {
            System.load(Soak.arguments[0]);
        }

        static void useEachForm() {
            for (int i = 0; i < 3000; i++) {
                int form = i % NativeLeaks.FORMS.size();
                int size = form < NativeLeaks.FORMS.indexOf("mmap") ? 64 << i % 8 : 65536 << i % 9;
                NativeLeaks.release(form, NativeLeaks.allocate(form, size, false), size);
            }
        }

        @Override
        public Object call() throws Exception {
            Thread other = new Thread(Memory::useEachForm);
            other.start();
            long[] blocks = new long[20_000];
            java.util.Arrays.setAll(blocks, i -> NativeLeaks.allocate(0, 8192, false));
            int status = Soak.arguments[1].equals("fork") ? NativeLeaks.forkAndAllocate() : 0;
            NativeLeaks.contend(5, 20, true);
            String errors = NativeLeaks.contend(20, 20, false).replaceAll(".* twice", "twice");
            NativeLeaks.traffic(new NativeLeaks.Deflaters());
            java.util.Arrays.stream(blocks).forEach(block -> NativeLeaks.release(0, block, 8192));
            other.join();
            return status + " " + errors;
        }
    }

    /** The further arguments are libraries. Two of them come and go, and the rest stay. */
    static class Libraries implements Callable<Object> {
        Libraries() {
            for (int i = 3; i < Soak.arguments.length; i++) {
                useLibrary(Soak.arguments[i], true);
            }
        }

        @Override
        public Object call() throws Exception {
            return Hostile.beside(() -> useLibrary(Soak.arguments[1], false), () -> {
                long sum = 0;
                for (int i = 0; i < 100; i++) {
                    sum += useLibrary(Soak.arguments[2], false);
                }
                return sum;
            });
        }
    }
}
