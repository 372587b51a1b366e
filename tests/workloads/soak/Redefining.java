import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.Callable;

/** Another agent, which keeps redefining a class whose methods are running. It is also a round for Soak. */
public class Redefining implements Callable<Object> {
    static Instrumentation instrumentation;
    private int version;

    static class Victim {
        static long descend(int depth) {
            return "version 0".length() + (depth == 0 ? Hostile.mix(1, 300) : descend(depth - 1));
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    static byte[] codeOf(Class<?> type) throws IOException {
        ByteArrayOutputStream code = new ByteArrayOutputStream();
        try (InputStream in = type.getResourceAsStream(type.getName() + ".class")) {
            for (int next; (next = in.read()) >= 0; ) {
                code.write(next);
            }
        }
        return code.toByteArray();
    }

    private Object redefine() throws Exception {
        String code = new String(codeOf(Victim.class), StandardCharsets.ISO_8859_1);
        byte[] changed = code.replace("version 0", "version " + ++version % 10).getBytes(StandardCharsets.ISO_8859_1);
        instrumentation.redefineClasses(new ClassDefinition(Victim.class, changed));
        instrumentation.retransformClasses(Hostile.class);
        Thread.sleep(20);
        return null;
    }

    @Override
    public Object call() throws Exception {
        return Hostile.beside(this::redefine, () -> {
            long sum = 0;
            for (int i = 0; i < 30_000; i++) {
                sum += Victim.descend(i % 100);
            }
            return sum;
        });
    }
}
