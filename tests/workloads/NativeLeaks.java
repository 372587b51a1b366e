import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.Deflater;

/**
 * Leaks native memory beside ten times as much that is freed, and contends for native locks. It answers each line of
 * input, which `obey` lists. The argument is the library of leaks.c, which is loaded at the first line.
 */
@SuppressWarnings("restricted")
public class NativeLeaks {
    static final List<String> FORMS = Arrays.asList("malloc", "calloc", "realloc", "posix_memalign", "aligned_alloc",
            "memalign", "strdup", "pointers", "mmap", "trimmed", "not_grown", "mremap");
    static final int MEGABYTE = 1 << 20;
    static final List<Object> KEPT = new ArrayList<>();
    static final byte[] TEXT = new byte[100];

    static native long allocate(int form, int size, boolean fills);
    static native void release(int form, long block, int size);
    static native void mapFile(int size);
    static native long inUse();
    static native long churn(int count);
    static native int forkAndAllocate();
    static native boolean findsMalloc();
    static native void usePlugin(String path, int flags, int megabytes, boolean unloads);
    static native long hold(int which, int microseconds);
    static native int lockError(boolean isRobust);

    /** Something that holds native memory. */
    public interface Resource<T> {
        T open() throws Exception;

        void close(T opened) throws Exception;
    }

    static class Deflaters implements Resource<Deflater> {
        @Override
        public Deflater open() {
            Deflater deflater = new Deflater();
            deflater.setInput(TEXT);
            deflater.finish();
            deflater.deflate(new byte[200]);
            return deflater;
        }

        @Override
        public void close(Deflater deflater) {
            deflater.end();
        }
    }

    static class DirectBuffers implements Resource<ByteBuffer> {
        final Object unsafe;
        final Method clean;

        DirectBuffers() throws ReflectiveOperationException {
            Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            field.setAccessible(true);
            unsafe = field.get(null);
            clean = unsafe.getClass().getMethod("invokeCleaner", ByteBuffer.class);
        }

        @Override
        public ByteBuffer open() {
            return ByteBuffer.allocateDirect(32 * 1024);
        }

        @Override
        public void close(ByteBuffer buffer) throws ReflectiveOperationException {
            clean.invoke(unsafe, buffer);
        }
    }

    static class Blocks implements Resource<Long> {
        final int form;
        final int size;

        Blocks(int form, int size) {
            this.form = form;
            this.size = size;
        }

        @Override
        public Long open() {
            return allocate(form, size, true);
        }

        @Override
        public void close(Long block) {
            release(form, block, size);
        }
    }

    static void leak(Resource<?> resource) throws Exception {
        KEPT.add(resource.open());
    }

    static <T> void traffic(Resource<T> resource) throws Exception {
        for (int i = 0; i < 10; i++) {
            resource.close(resource.open());
        }
    }

    /** Takes at least so many milliseconds. */
    static String leakBesideTraffic(Resource<?> resource, int count, int milliseconds) throws Exception {
        long before = inUse();
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            leak(resource);
            traffic(resource);
            while ((long) milliseconds * i / count > (System.nanoTime() - start) / 1_000_000) {
                Thread.sleep(1);
            }
        }
        return "held=" + Math.max(inUse() - before, 0);
    }

    static void small(int bytes) {
        for (int i = 0; i < bytes / 64; i++) {
            release(0, allocate(0, 64, false), 64);
        }
    }

    static void large(int bytes) {
        release(0, allocate(0, bytes, false), bytes);
    }

    static void waitForMutex(AtomicLong waited, int which, int microseconds) {
        waited.addAndGet(hold(which, microseconds));
    }

    static void waitForReadWriteLock(AtomicLong waited, int which, int microseconds) {
        waited.addAndGet(hold(which, microseconds));
    }

    static String contend(int rounds, int microseconds, boolean isTimed) throws InterruptedException {
        AtomicLong mutex = new AtomicLong();
        AtomicLong readWrite = new AtomicLong();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            int which = i % 3 + (isTimed ? 3 : 0);
            threads.add(new Thread(() -> {
                for (int round = 0; round < rounds; round++) {
                    if (which % 3 == 0) {
                        waitForMutex(mutex, which, microseconds);
                    } else {
                        waitForReadWriteLock(readWrite, which, microseconds);
                    }
                    java.util.concurrent.locks.LockSupport.parkNanos(50_000);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            thread.join();
        }
        return "mutex=" + mutex + " rwlock=" + readWrite + " twice=" + lockError(false) + " orphan=" + lockError(true);
    }

    static Resource<?> resource(String name, int size) throws ReflectiveOperationException {
        return name.equals("deflater") ? new Deflaters() : name.equals("direct") ? new DirectBuffers()
                : FORMS.contains(name) ? new Blocks(FORMS.indexOf(name), size)
                : (Resource<?>) Class.forName(name).getDeclaredConstructor().newInstance();
    }

    static String obey(String[] words) throws Exception {
        int[] numbers = Arrays.stream(words).filter(word -> word.matches("\\d+")).mapToInt(Integer::parseInt).toArray();
        switch (words[0]) {
            case "leak": // WHAT SIZE COUNT MILLISECONDS
                return leakBesideTraffic(resource(words[1], numbers[0]), numbers[1], numbers[2]);
            case "sizes": // MEGABYTES
                for (int i = 0; i < numbers[0]; i++) {
                    small(MEGABYTE);
                    large(MEGABYTE);
                }
                return "done";
            case "plugin": // PATH FLAGS MEGABYTES UNLOADS
                usePlugin(words[1], numbers[0], numbers[1], numbers[2] != 0);
                return "done";
            case "contend": // ROUNDS MICROSECONDS [timed]
                return contend(numbers[0], numbers[1], words.length > 3);
            case "churn": // COUNT
                return "ns=" + churn(numbers[0]);
            case "file": // MEGABYTES
                mapFile(numbers[0] * MEGABYTE);
                return "done";
            case "dlsym":
                return "real=" + (findsMalloc() ? 1 : 0);
            case "fork":
                return "status=" + forkAndAllocate();
            default:
                return "loaded";
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null && !line.equals("exit"); ) {
            System.load(args[0]);
            System.out.println(obey(line.split(" ")));
        }
    }
}
