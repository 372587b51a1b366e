import java.io.ByteArrayOutputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Arrays;
import java.util.concurrent.Callable;
import javax.script.Invocable;
import javax.script.ScriptEngine;
import javax.script.ScriptEngineManager;
import javax.tools.ToolProvider;

/**
 * Runs one of three real programs for some rounds, and prints how long the JVM has spent compiling. Then it runs a
 * round for each byte of its input, and prints that round's CPU time.
 *
 * Usage: java RealPrograms javac|h2|rhino ROUNDS [javac's arguments]
 */
public class RealPrograms {
    static Callable<Object> javac(String[] arguments) throws Exception {
        String[] all = Arrays.copyOf(arguments, arguments.length + 2);
        all[arguments.length] = "-d";
        all[arguments.length + 1] = Files.createTempDirectory(java.nio.file.Paths.get(""), "classes").toString();
        return () -> {
            ByteArrayOutputStream messages = new ByteArrayOutputStream();
            if (ToolProvider.getSystemJavaCompiler().run(null, null, messages, all) != 0) {
                throw new IllegalStateException(messages.toString());
            }
            return null;
        };
    }

    static Callable<Object> h2() {
        return () -> {
            try (Connection db = DriverManager.getConnection("jdbc:h2:mem:"); Statement sql = db.createStatement()) {
                sql.execute("create table sale(id int primary key, buyer varchar(20), price decimal(9, 2))");
                sql.execute("create index on sale(buyer)");
                PreparedStatement insert = db.prepareStatement("insert into sale values(?, ?, ?)");
                for (int id = 0; id < 4000; id++) {
                    insert.setInt(1, id);
                    insert.setString(2, "buyer " + id * 7919 % 500);
                    insert.setDouble(3, id * 31 % 1000 / 4.0);
                    insert.execute();
                }
                sql.execute("update sale set price = price * 1.1 where mod(id, 3) = 0");
                ResultSet rows = sql.executeQuery("select a.buyer, sum(b.price) total from sale a join sale b"
                        + " on a.buyer = b.buyer group by a.buyer order by total desc");
                return rows.next() ? rows.getString("buyer") + ", " + rows.getString("total") : null;
            }
        };
    }

    static Callable<Object> rhino() throws Exception {
        ScriptEngine engine = new ScriptEngineManager().getEngineByName("rhino");
        engine.eval("function round() { var people = [], towns = {};"
                + " for (var i = 0; i < 3000; i++) people.push({name: 'p' + i * 7919 % 3001, town: 't' + i % 40});"
                + " people = JSON.parse(JSON.stringify(people));"
                + " people.sort(function (a, b) { return a.name < b.name ? -1 : a.name > b.name ? 1 : 0; });"
                + " people.forEach(function (p) { (towns[p.town] = towns[p.town] || []).push(p.name); });"
                + " return Object.keys(towns).map(function (t) { return towns[t].join(' '); })"
                + "   .join().replace(/p(\\d)(\\d+)/g, '$2-$1').length; }");
        return () -> ((Invocable) engine).invokeFunction("round");
    }

    public static void main(String[] args) throws Exception {
        Callable<Object> round = args[0].equals("javac") ? javac(Arrays.copyOfRange(args, 2, args.length))
                : args[0].equals("h2") ? h2() : rhino();
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        for (int left = Integer.parseInt(args[1]); left > 0; left--) {
            round.call();
        }
        System.out.println("compiling_ms=" + ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
        while (System.in.read() >= 0) {
            long start = threads.getCurrentThreadCpuTime();
            round.call();
            System.out.println(threads.getCurrentThreadCpuTime() - start);
        }
    }
}
