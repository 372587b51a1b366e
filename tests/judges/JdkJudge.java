import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import java.time.Instant;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.TreeMap;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedMethod;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/**
 * Prints what the JDK's reader finds in each file, in lines of tab-separated words. In a file of jplumb's, a CPU sample
 * with a null reference fails it.
 */
public class JdkJudge {
    private static final PrintWriter OUT =
            new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8)));

    /** For each of the other kinds of sample, its class or state. */
    static final Map<String, String> DETAILS = new TreeMap<>();

    static {
        DETAILS.put("profiler.WallClockSample", "state");
        DETAILS.put("jdk.ObjectAllocationSample", "objectClass.name");
        DETAILS.put("profiler.LiveObject", "objectClass.name");
        DETAILS.put("jdk.JavaMonitorEnter", "monitorClass.name");
        DETAILS.put("jdk.ThreadPark", "parkedClass.name");
        DETAILS.put("jdk.JavaExceptionThrow", "thrownClass.name");
        DETAILS.put("jplumb.SkippedExceptions", "thrownClass.name");
        DETAILS.put("profiler.Malloc", "address");
        DETAILS.put("jplumb.HeldMemory", "blocks");
        DETAILS.put("profiler.NativeLock", "address");
    }

    public static void main(String[] paths) throws IOException {
        for (String path : paths) {
            OUT.println("file\t" + path);
            try {
                read(path);
            } catch (RuntimeException failure) {
                throw new IOException(path, failure);
            }
        }
        OUT.flush();
    }

    private static void read(String path) throws IOException {
        Map<String, long[]> sums = new TreeMap<>();
        Map<RecordedStackTrace, Integer> stacks = new IdentityHashMap<>();
        try (RecordingFile file = new RecordingFile(Paths.get(path))) {
            while (file.hasMoreEvents()) {
                RecordedEvent event = file.readEvent();
                String type = event.getEventType().getName();
                long[] sum = sums.computeIfAbsent(type, key -> new long[2]);
                sum[0]++;
                sum[1] += weight(event);
                if (type.equals("jdk.ExecutionSample")) {
                    printSample(event, stacks, path);
                } else if (DETAILS.containsKey(type)) {
                    printOther(event, DETAILS.get(type), stacks);
                } else if (type.equals("jdk.ActiveSetting")) {
                    OUT.println("setting\t" + event.getString("name") + "\t" + event.getString("value"));
                }
            }
        }
        sums.forEach((type, sum) -> OUT.println("events\t" + type + "\t" + sum[0] + "\t" + sum[1]));
    }

    static long weight(RecordedEvent event) {
        for (String field : new String[] {"tlabSize", "allocationSize", "weight"}) {
            if (event.hasField(field) && event.getValue(field) instanceof Long) {
                return event.getLong(field);
            }
        }
        if (event.hasField("stackTrace") && event.hasField("size") && event.getValue("size") instanceof Long) {
            return event.getLong("size");
        }
        if (event.hasField("timeSpan")) {
            return event.getInt("samples");
        }
        return event.hasField("samplingPeriod") ? event.getDuration("samplingPeriod").toNanos() : event.getDuration().toNanos();
    }

    private static int numberOf(RecordedStackTrace stack, Map<RecordedStackTrace, Integer> stacks) {
        if (!stacks.containsKey(stack)) {
            stacks.put(stack, stacks.size());
            OUT.print("stack");
            for (RecordedFrame frame : stack.getFrames()) {
                RecordedMethod method = frame.getMethod();
                OUT.print("\t" + method.getType().getName() + "\t" + method.getName() + "\t" + frame.getLineNumber());
                OUT.print("\t" + frame.getType());
            }
            OUT.println();
        }
        return stacks.get(stack);
    }

    private static String nameOf(RecordedThread thread) {
        return thread.getJavaName() != null ? thread.getJavaName() : thread.getOSName();
    }

    private static boolean isOurs(String path) throws IOException {
        try (RecordingFile file = new RecordingFile(Paths.get(path))) {
            return file.readEventTypes().stream().anyMatch(type -> type.getName().startsWith("jplumb."));
        }
    }

    /** The JDK's own recorder now and then writes a sample whose thread is not in the file. */
    private static void printSample(RecordedEvent event, Map<RecordedStackTrace, Integer> stacks, String path)
            throws IOException {
        Instant time = event.getStartTime();
        int stack = numberOf(event.getStackTrace(), stacks);
        RecordedThread thread = event.getThread("sampledThread");
        OUT.println("sample\t" + (time.getEpochSecond() * 1_000_000_000 + time.getNano()) + "\t" + stack + "\t"
                + (thread == null && !isOurs(path) ? "" : nameOf(thread)));
    }

    /** The JDK's own recordings have events that lack a stack or a class, and those are left out. */
    private static void printOther(RecordedEvent event, String detail, Map<RecordedStackTrace, Integer> stacks) {
        RecordedThread thread = event.getThread(event.hasField("sampledThread") ? "sampledThread" : "eventThread");
        if (thread != null && event.getStackTrace() != null && event.getValue(detail.split("[.]")[0]) != null) {
            int stack = numberOf(event.getStackTrace(), stacks);
            RecordedThread owner = event.hasField("previousOwner") ? event.getThread("previousOwner") : null;
            OUT.println("other\t" + event.getEventType().getName() + "\t" + stack + "\t" + nameOf(thread) + "\t"
                    + weight(event) + "\t" + event.<Object>getValue(detail) + "\t" + (owner == null ? "" : nameOf(owner)));
        }
    }
}
