import java.io.File;
import java.util.Map;
import java.util.concurrent.Future;
import org.openjdk.jmc.flightrecorder.JfrLoaderToolkit;
import org.openjdk.jmc.flightrecorder.rules.IResult;
import org.openjdk.jmc.flightrecorder.rules.IRule;
import org.openjdk.jmc.flightrecorder.rules.ResultToolkit;
import org.openjdk.jmc.flightrecorder.rules.RuleRegistry;
import org.openjdk.jmc.flightrecorder.rules.Severity;
import org.openjdk.jmc.flightrecorder.rules.util.RulesToolkit;

/** Runs Mission Control's rules on each file. Prints the file, severity, rule and summary of each warning or note. */
public class JmcRules {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            Map<IRule, Future<IResult>> results = RulesToolkit.evaluateParallel(RuleRegistry.getRules(),
                    JfrLoaderToolkit.loadEvents(new File(path)), null, 1);
            for (Future<IResult> future : results.values()) {
                IResult result = future.get();
                if (result.getSeverity() == Severity.WARNING || result.getSeverity() == Severity.INFO) {
                    String summary = ResultToolkit.populateMessage(result, result.getSummary(), false);
                    System.out.println(String.join("\t", path, result.getSeverity().name(), result.getRule().getId(),
                            summary.replaceAll("\\s+", " ")));
                }
            }
        }
    }
}
