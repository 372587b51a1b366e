import com.sun.jna.Callback;
import com.sun.jna.Library;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.concurrent.locks.LockSupport;

/** For two seconds, has the C library sort with a comparator in Java, which works and now and then sleeps. */
public class Callbacks {
    public interface Comparator extends Callback {
        int invoke(Pointer left, Pointer right);
    }

    public interface C extends Library {
        void qsort(Pointer items, long count, long size, Comparator comparator);
    }

    private static long calls;

    public static void main(String[] args) {
        C library = Native.load("c", C.class);
        Memory items = new Memory(4 * 200);
        Comparator comparator = Callbacks::compare;
        for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end;) {
            for (int i = 0; i < 200; i++) {
                items.setInt(4L * i, i * 7919 % 200);
            }
            library.qsort(items, 200, 4, comparator);
        }
    }

    private static int compare(Pointer left, Pointer right) {
        if (++calls % 200 == 0) {
            LockSupport.parkNanos(100_000);
        }
        return Integer.compare(left.getInt(0), right.getInt(0));
    }
}
