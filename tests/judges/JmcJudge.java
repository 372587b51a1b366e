import java.io.File;
import org.openjdk.jmc.common.IMCStackTrace;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.ItemFilters;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** Prints how many execution samples with a named top frame Mission Control's parser finds in a file. */
public class JmcJudge {
    public static void main(String[] paths) throws Exception {
        long count = 0;
        for (IItemIterable items : JfrLoaderToolkit.loadEvents(new File(paths[0])).apply(ItemFilters.type("jdk.ExecutionSample"))) {
            for (IItem item : items) {
                IMCStackTrace stack = JfrAttributes.EVENT_STACKTRACE.getAccessor(items.getType()).getMember(item);
                count += stack.getFrames().get(0).getMethod().getMethodName().isEmpty() ? 0 : 1;
            }
        }
        System.out.println(count);
    }
}
