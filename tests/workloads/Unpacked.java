import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/**
 * Loads a library and deletes its file, as those that come in jars do, and then runs in it until it has read a line.
 * With "open" it keeps a descriptor, and with "replaced" another file takes the name.
 *
 * Usage: Unpacked LIBRARY deleted|open|replaced [OTHER]
 */
public class Unpacked {
    private static FileInputStream kept;

    private static native void squeeze();

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws IOException {
        System.load(args[0]);
        kept = args[1].equals("open") ? new FileInputStream(args[0]) : null;
        Files.delete(new File(args[0]).toPath());
        if (args[1].equals("replaced")) {
            Files.copy(Paths.get(args[2]), Paths.get(args[0]));
        }
        System.out.println("READY");
        while (System.in.available() == 0) {
            squeeze();
        }
    }
}
