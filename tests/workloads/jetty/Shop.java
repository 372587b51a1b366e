import java.math.BigDecimal;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;

/** A Jetty service on loopback, which prices a basket for each request. It prints its port, and runs until its input ends. */
public class Shop extends Handler.Abstract {
    @Override
    public boolean handle(Request request, Response response, Callback callback) {
        Random random = new Random(Request.extractQueryParameters(request).getValue("basket").hashCode());
        Map<String, BigDecimal> basket = new TreeMap<>();
        for (int i = 0; i < 200; i++) {
            basket.merge("item-" + random.nextInt(100), BigDecimal.valueOf(random.nextInt(9999), 2), BigDecimal::add);
        }
        String body = basket.entrySet().stream()
                .map(line -> String.format("\"%s\": %s", line.getKey(), line.getValue()))
                .collect(Collectors.joining(", ", "{", "}\n"));
        response.getHeaders().put("Content-Type", "application/json");
        Content.Sink.write(response, true, body, callback);
        return true;
    }

    /** Returns the port. */
    static int open(Server server) throws Exception {
        ServerConnector connector = new ServerConnector(server);
        connector.setHost("127.0.0.1");
        connector.setIdleTimeout(0);
        server.addConnector(connector);
        server.setHandler(new Shop());
        server.start();
        return connector.getLocalPort();
    }

    public static void main(String[] args) throws Exception {
        Server server = new Server();
        System.out.println(open(server));
        System.in.readAllBytes();
        server.stop();
    }
}
