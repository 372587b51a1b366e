import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.sun.jna.Function;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Leaks 100 MB by foreign calls of malloc, and 100 MB by JNA. It frees 100 MB that the C library has allocated. */
@SuppressWarnings("restricted")
public class ForeignLeak {
    private static final int SIZE = 4096;
    private static final int COUNT = (100 << 20) / SIZE;
    private static final MethodHandle MALLOC = find("malloc", FunctionDescriptor.of(ADDRESS, JAVA_LONG));
    private static final MethodHandle STRDUP = find("strdup", FunctionDescriptor.of(ADDRESS, ADDRESS));
    private static final MethodHandle FREE = find("free", FunctionDescriptor.ofVoid(ADDRESS));

    private static MethodHandle find(String name, FunctionDescriptor descriptor) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(linker.defaultLookup().find(name).orElseThrow(), descriptor);
    }

    static MemorySegment leak() throws Throwable {
        return (MemorySegment) MALLOC.invokeExact((long) SIZE);
    }

    static long leakByJna() {
        return Function.getFunction("c", "malloc").invokeLong(new Object[] {(long) SIZE});
    }

    static MemorySegment copy(MemorySegment text) throws Throwable {
        return (MemorySegment) STRDUP.invokeExact(text);
    }

    public static void main(String[] args) throws Throwable {
        MemorySegment text = Arena.global().allocateFrom("x".repeat(SIZE - 1));
        MemorySegment[] copies = new MemorySegment[COUNT];
        for (int i = 0; i < COUNT; i++) {
            leak();
            leakByJna();
            copies[i] = copy(text);
        }
        for (MemorySegment each : copies) {
            FREE.invokeExact(each);
        }
    }
}
