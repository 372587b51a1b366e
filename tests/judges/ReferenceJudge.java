import java.io.IOException;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordedFrame;
import jdk.jfr.consumer.RecordedStackTrace;
import jdk.jfr.consumer.RecordedThread;
import jdk.jfr.consumer.RecordingFile;

/**
 * Reads files with the JDK's reader, and fails if a sample lacks its thread, its stack, a name in that, or its class.
 * Each argument is a group of files, with colons between. For each, prints the count and weight of each type of event.
 * The types that the JDK's own recorder wrote, which alone have settings, begin with "JDK:" and are not checked.
 */
public class ReferenceJudge {
    private static final Map<String, long[]> SUMS = new TreeMap<>();

    private static void checkStack(RecordedStackTrace stack) {
        for (RecordedFrame frame : stack.getFrames()) {
            Objects.requireNonNull(frame.getType());
            Objects.requireNonNull(frame.getMethod().getName());
            Objects.requireNonNull(frame.getMethod().getType().getName());
        }
    }

    private static void checkSample(RecordedEvent event, Set<RecordedStackTrace> checked) {
        RecordedThread thread = event.getThread(event.hasField("sampledThread") ? "sampledThread" : "eventThread");
        Objects.requireNonNull(thread.getJavaName() != null ? thread.getJavaName() : thread.getOSName());
        if (checked.add(event.getStackTrace())) {
            checkStack(event.getStackTrace());
        }
        String detail = JdkJudge.DETAILS.get(event.getEventType().getName());
        if (detail != null) {
            Objects.requireNonNull(event.getValue(detail));
        }
    }

    private static void read(String path) throws IOException {
        Set<RecordedStackTrace> checked = Collections.newSetFromMap(new IdentityHashMap<>());
        RecordedEvent event = null;
        try (RecordingFile file = new RecordingFile(Paths.get(path))) {
            while (file.hasMoreEvents()) {
                event = file.readEvent();
                boolean isOurs = event.getEventType().getSettingDescriptors().isEmpty();
                String type = (isOurs ? "" : "JDK:") + event.getEventType().getName();
                if (type.equals("jdk.ExecutionSample") || JdkJudge.DETAILS.containsKey(type)) {
                    checkSample(event, checked);
                }
                if (checked.size() > 10_000) {
                    checked.clear();
                }
                long[] sum = SUMS.computeIfAbsent(type, key -> new long[2]);
                sum[0]++;
                sum[1] += JdkJudge.weight(event);
            }
        } catch (IOException | RuntimeException failure) {
            throw new IOException(path + ", at or after " + event, failure);
        }
    }

    public static void main(String[] groups) throws IOException {
        for (String group : groups) {
            SUMS.clear();
            for (String path : group.split(":")) {
                read(path);
            }
            SUMS.forEach((type, sum) -> System.out.println(type + " " + sum[0] + " " + sum[1]));
            System.out.println("end");
        }
    }
}
