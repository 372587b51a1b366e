import java.nio.file.Path;
import java.nio.file.Paths;

/** Allocates 2 GB, and only then has the JDK record 20 MB in `small` and 200 MB in `large`. Usage: Early FILE */
public class Early {
    private static volatile Object sink;

    public static void main(String[] args) throws ReflectiveOperationException {
        Class<?> type = Class.forName("jdk.jfr.Recording");
        Object recording = type.getConstructor().newInstance();
        Object settings = type.getMethod("enable", String.class).invoke(recording, "jdk.ObjectAllocationSample");
        Class.forName("jdk.jfr.EventSettings").getMethod("with", String.class, String.class).invoke(settings, "throttle", "off");
        allocate(2_000_000);
        type.getMethod("start").invoke(recording);
        small();
        large();
        type.getMethod("dump", Path.class).invoke(recording, Paths.get(args[0]));
    }

    private static void small() {
        allocate(20_000);
    }

    private static void large() {
        allocate(200_000);
    }

    private static void allocate(int kilobytes) {
        for (int i = 0; i < kilobytes; i++) {
            sink = new byte[1000 - 16];
        }
    }
}
