import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** Real programs, as rounds for Soak. */
public class Real {
    /** Of the class files in the current folder, which are then deleted. */
    static long checksumOfClasses() throws IOException {
        CRC32 sum = new CRC32();
        try (Stream<Path> paths = Files.walk(Paths.get("."))) {
            for (Path path : paths.filter(each -> each.toString().endsWith(".class")).sorted().toArray(Path[]::new)) {
                sum.update(Files.readAllBytes(path));
                Files.delete(path);
            }
        }
        return sum.getValue();
    }

    static class Javac implements Callable<Object> {
        private final Callable<Object> compile;

        Javac() throws Exception {
            compile = RealPrograms.javac(Soak.arguments);
        }

        @Override
        public Object call() throws Exception {
            compile.call();
            return checksumOfClasses();
        }
    }

    static class Scalac implements Callable<Object> {
        @Override
        public Object call() throws Exception {
            Object compiled = Class.forName("scala.tools.nsc.Main").getMethod("process", String[].class)
                    .invoke(null, (Object) Soak.arguments);
            if (!compiled.equals(true)) {
                throw new AssertionError("scalac failed");
            }
            return checksumOfClasses();
        }
    }

    static class H2 implements Callable<Object> {
        @Override
        public Object call() throws Exception {
            return RealPrograms.h2().call();
        }
    }

    static class Rhino implements Callable<Object> {
        @Override
        public Object call() throws Exception {
            return RealPrograms.rhino().call();
        }
    }
}
