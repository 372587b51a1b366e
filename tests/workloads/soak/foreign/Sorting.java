import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Callable;

/** A round for Soak in which the C library's qsort calls Java, through a stub that is freed afterwards. */
@SuppressWarnings("restricted")
public class Sorting implements Callable<Object> {
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MethodHandle QSORT = LINKER.downcallHandle(LINKER.defaultLookup().find("qsort").orElseThrow(),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
    private static final FunctionDescriptor COMPARISON =
            FunctionDescriptor.of(JAVA_INT, ADDRESS.withTargetLayout(JAVA_INT), ADDRESS.withTargetLayout(JAVA_INT));

    static int compare(MemorySegment left, MemorySegment right) {
        return Integer.compare(left.get(JAVA_INT, 0), right.get(JAVA_INT, 0));
    }

    /** Looks the functions up each time, so that it has their hooks whenever those are on. */
    private static void allocateAndFree() throws Throwable {
        MethodHandle malloc = LINKER.downcallHandle(LINKER.defaultLookup().find("malloc").orElseThrow(),
                FunctionDescriptor.of(ADDRESS, JAVA_LONG));
        MethodHandle free = LINKER.downcallHandle(LINKER.defaultLookup().find("free").orElseThrow(),
                FunctionDescriptor.ofVoid(ADDRESS), Linker.Option.critical(false));
        for (long size = 1; size < 1000; size++) {
            free.invokeExact((MemorySegment) malloc.invokeExact(size * 64));
        }
    }

    @Override
    public Object call() throws Exception {
        MethodHandle compare = MethodHandles.lookup().findStatic(Sorting.class, "compare", COMPARISON.toMethodType());
        try (Arena arena = Arena.ofConfined()) {
            allocateAndFree();
            MemorySegment numbers = arena.allocateFrom(JAVA_INT, new Random(1).ints(5000).toArray());
            QSORT.invokeExact(numbers, 5000L, JAVA_INT.byteSize(), LINKER.upcallStub(compare, COMPARISON, arena));
            return Arrays.hashCode(numbers.toArray(JAVA_INT));
        } catch (Throwable unexpected) {
            throw new AssertionError(unexpected);
        }
    }
}
