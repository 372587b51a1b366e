import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** For a line of input, fills the heap, metaspace, thread stacks and a mapped file. Prints the growth of metaspace. */
public class Growth {
    static final int MEGABYTE = 1 << 20;
    static final List<Object> KEPT = new ArrayList<>();

    static long metaspace() {
        return ManagementFactory.getMemoryPoolMXBeans().stream().filter(pool -> pool.getName().equals("Metaspace"))
                .mapToLong(pool -> pool.getUsage().getCommitted()).sum();
    }

    static void recurse() {
        recurse();
    }

    static void fillStack(CountDownLatch filled) {
        try {
            recurse();
        } catch (StackOverflowError expected) {
            filled.countDown();
        }
        while (true) {
            LockSupport.park();
        }
    }

    static void grow() throws Exception {
        for (int i = 0; i < 100 * 64; i++) {
            KEPT.add(new byte[MEGABYTE / 64]);
        }
        URL[] path = {Growth.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < 1500; i++) {
            KEPT.add(Class.forName("NativeLeaks", false, new URLClassLoader(path, null)));
        }
        CountDownLatch filled = new CountDownLatch(32);
        for (int i = 0; i < 32; i++) {
            new Thread(null, () -> fillStack(filled), "deep", MEGABYTE).start();
        }
        filled.await();
        try (RandomAccessFile file = new RandomAccessFile("mapped", "rw")) {
            KEPT.add(file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 32 * MEGABYTE).load());
        }
    }

    public static void main(String[] args) throws Exception {
        long before = metaspace();
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null) {
            grow();
            System.out.println(metaspace() - before);
        }
    }
}
