import java.io.File;
import org.openjdk.jmc.common.IMCStackTrace;
import org.openjdk.jmc.common.item.IItem;
import org.openjdk.jmc.common.item.IItemCollection;
import org.openjdk.jmc.common.item.IItemIterable;
import org.openjdk.jmc.common.item.ItemFilters;
import org.openjdk.jmc.flightrecorder.JfrAttributes;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;

/** For a file and some event types: prints how many of each Mission Control's parser finds. A sample needs a name on top. */
public class JmcJudge {
    static String topOf(IMCStackTrace stack) {
        return stack.getFrames().get(0).getMethod().getMethodName();
    }

    public static void main(String[] args) throws Exception {
        IItemCollection events = JfrLoaderToolkit.loadEvents(new File(args[0]));
        for (int i = 1; i < args.length; i++) {
            long count = 0;
            for (IItemIterable items : events.apply(ItemFilters.type(args[i]))) {
                for (IItem item : items) {
                    var stacks = JfrAttributes.EVENT_STACKTRACE.getAccessor(items.getType());
                    boolean needsStack = !args[i].matches(
                            "jdk.(GarbageCollection|GC.*|SafepointBegin|ExecuteVMOperation|ResidentSetSize|Compilation|FileWrite)");
                    count += needsStack && topOf(stacks.getMember(item)).isEmpty() ? 0 : 1;
                }
            }
            System.out.println(count);
        }
    }
}
