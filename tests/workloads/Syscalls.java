import java.io.FileInputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.ByteBuffer;

/** The thread "syscalls-0" spends two seconds of CPU time, nearly all of it in the kernel. */
public class Syscalls {
    public static void main(String[] args) {
        new Thread(Syscalls::read, "syscalls-0").start();
    }

    private static void read() {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        ByteBuffer buffer = ByteBuffer.allocateDirect(4 << 20);
        try (FileInputStream in = new FileInputStream("/dev/urandom")) {
            while (threads.getCurrentThreadCpuTime() < 2_000_000_000L) {
                in.getChannel().read(buffer.duplicate());
            }
        } catch (IOException e) {
            throw new IllegalStateException(e);
        }
        System.out.println("syscalls_cpu_ms=" + threads.getCurrentThreadCpuTime() / 1_000_000);
    }
}
