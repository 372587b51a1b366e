import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.InputStreamReader;

/** For each line of input, collects once, writes to a file once, and spins and allocates for 100 ms. */
public class Chores {
    static volatile Object sink;

    static void spin() {
        for (long end = System.nanoTime() + 100_000_000, i = 0; System.nanoTime() < end; i++) {
            sink = i % 16 == 0 ? new byte[64] : sink;
        }
    }

    public static void main(String[] args) throws Exception {
        if (Boolean.getBoolean("hook")) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                jplumb.Profiler.execute("dump,file=copy.jfr");
                jplumb.Profiler.stop();
                System.out.println("stopped");
            }));
        }
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null && !line.equals("exit"); ) {
            System.gc();
            try (FileOutputStream out = new FileOutputStream("chore")) {
                out.write(1);
            }
            spin();
            System.out.println("done");
        }
    }
}
