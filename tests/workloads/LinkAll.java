import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.stream.Stream;

/** Has the JVM verify every class of java.base, or of a jar on the class path. Usage: LinkAll java.base|JAR */
public class LinkAll {
    public static void main(String[] args) throws Exception {
        Path root = args[0].equals("java.base") ? FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base")
                : FileSystems.newFileSystem(Paths.get(args[0]), (ClassLoader) null).getPath("/");
        int classes = 0;
        int methods = 0;
        try (Stream<Path> files = Files.walk(root)) {
            for (Path file : files.toArray(Path[]::new)) {
                String name = root.relativize(file).toString();
                if (name.endsWith(".class") && !name.contains("-")) {
                    try {
                        name = name.substring(0, name.length() - 6).replace('/', '.');
                        methods += Class.forName(name, false, ClassLoader.getSystemClassLoader()).getDeclaredMethods().length;
                        classes++;
                    } catch (NoClassDefFoundError optionalDependency) {
                        continue;
                    }
                }
            }
        }
        System.out.println("classes=" + classes + " methods=" + methods);
    }
}
