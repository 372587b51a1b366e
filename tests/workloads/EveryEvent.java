import java.io.FileInputStream;
import java.io.RandomAccessFile;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import jdk.jfr.Configuration;
import jdk.jfr.Event;
import jdk.jfr.EventSettings;
import jdk.jfr.EventType;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Recording;
import jdk.jfr.Timespan;
import jdk.jfr.Timestamp;
import jdk.jfr.Unsigned;

/**
 * EveryEvent FILE all|own: records itself with the JDK's recorder, at the profile settings. With "all" it turns on
 * every type of event, and with "own" only its own and those of I/O, waits, errors and pinning.
 */
public class EveryEvent {
    static final String[] TEXTS = {"=1+1", " @SUM(A1)", "-2", "a,\"b\"\r\nc;d", "\u001b[31m\u009b\u202e",
        "caf\u00e9 \ud83d\ude00", "", null};
    static final Object LOCK = new Object();
    static final List<Object> KEPT = new ArrayList<>();

    @Name("shop.Order")
    @Label("An Order")
    static class Order extends Event {
        String text;
        String method = "GET";
        byte tiny = -3;
        short small = -300;
        int number;
        long large = Long.MIN_VALUE + 1;
        @Unsigned int unsigned = -1;
        char letter = '\u00df';
        boolean isPaid = true;
        float share = 0.1f;
        double price = -1e-7 / 3;
        double unknown = Double.NaN;
        Class<?> kind = int[].class;
        Thread owner;
        @Timespan(Timespan.MILLISECONDS) long patience = 1500;
        @Timestamp long due = -1;
    }

    @Name("shop.Click")
    static class Click extends Event {}

    @Name("archive.Click")
    static class OtherClick extends Event {
        String page;
    }

    static void order(int number, int milliseconds) throws Exception {
        Order order = new Order();
        order.text = TEXTS[number];
        order.number = -number;
        order.begin();
        Thread.sleep(milliseconds);
        order.commit();
    }

    static void slowOrder() throws Exception {
        order(0, 60);
    }

    static void click() {
        new Click().commit();
    }

    static void useFile() throws Exception {
        try (RandomAccessFile file = new RandomAccessFile("scratch", "rw")) {
            file.write(new byte[100]);
            file.getChannel().force(true);
        }
        try (FileInputStream in = new FileInputStream("scratch")) {
            KEPT.add(in.read(new byte[100]));
        }
    }

    static void useSocket() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
                Socket accepted = server.accept()) {
            client.getOutputStream().write(7);
            KEPT.add(accepted.getInputStream().read());
        }
    }

    static void lock() {
        synchronized (LOCK) {
            KEPT.add(LOCK);
        }
    }

    static void contend() throws Exception {
        Thread waiter = new Thread(EveryEvent::lock);
        synchronized (LOCK) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) {
                LockSupport.parkNanos(1_000_000);
            }
            LockSupport.parkNanos(30_000_000);
        }
        waiter.join();
    }

    /** A virtual thread can't leave its carrier while it initializes a class, in any JDK. */
    static class Pinning {
        static {
            LockSupport.parkNanos(30_000_000);
        }
    }

    static void pin() throws Exception {
        try {
            Runnable task = () -> KEPT.add(new Pinning());
            ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
        } catch (NoSuchMethodException before21) {
            KEPT.add(before21);
        }
    }

    static void fail() {
        KEPT.add(new AssertionError("planted"));
        KEPT.add(new IllegalStateException("planted"));
    }

    static void work() throws Exception {
        slowOrder();
        for (int number = 1; number < TEXTS.length; number++) {
            order(number, 1);
            click();
        }
        char[] page = new char[100_000];
        Arrays.fill(page, 'x');
        OtherClick other = new OtherClick();
        other.page = new String(page);
        other.commit();
        useFile();
        useSocket();
        contend();
        pin();
        fail();
    }

    static void allocate() {
        for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end; ) {
            KEPT.add(new long[10_000]);
            KEPT.subList(0, KEPT.size() > 100 ? 50 : 0).clear();
            for (int i = 0; i < 100_000; i++) {
                KEPT.set(0, i % 1000 == 0 ? Integer.toString(i) : LOCK);
            }
        }
        System.gc();
    }

    public static void main(String[] arguments) throws Exception {
        boolean isAll = arguments[1].equals("all");
        try (Recording recording = isAll ? new Recording(Configuration.getConfiguration("profile")) : new Recording()) {
            if (isAll) {
                for (EventType type : FlightRecorder.getFlightRecorder().getEventTypes()) {
                    EventSettings settings = recording.enable(type.getName());
                    if (!type.getName().endsWith("Sample")) {
                        settings.with("period", "endChunk"); // most periods are longer than this program
                    }
                }
                recording.enable("jdk.OldObjectSample").with("cutoff", "infinity");
            }
            for (String name : ("SocketRead SocketWrite FileRead FileWrite FileForce ThreadSleep ThreadPark "
                    + "JavaMonitorEnter VirtualThreadPinned JavaErrorThrow").split(" ")) {
                recording.enable("jdk." + name).withThreshold(Duration.ZERO).withStackTrace();
            }
            recording.start();
            work();
            if (isAll) {
                allocate();
            }
            recording.stop();
            recording.dump(Paths.get(arguments[0]));
        }
    }
}
