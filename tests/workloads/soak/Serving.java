import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import jplumb.Span;

/** A round for Soak: clients with spans of the jar, and the JDK's HTTP server, which answers them from a pool's tasks. */
public class Serving implements Callable<Object> {
    private final ExecutorService clients = Executors.newFixedThreadPool(4);
    private final ExecutorService workers = Executors.newFixedThreadPool(2);
    private final HttpServer server;

    Serving() throws IOException, ReflectiveOperationException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setExecutor(handlers());
        server.createContext("/", this::handle);
        server.start();
    }

    private static ExecutorService handlers() throws ReflectiveOperationException {
        try {
            return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        } catch (NoSuchMethodException before21) {
            return Executors.newCachedThreadPool();
        }
    }

    private static void answer(HttpExchange exchange, long value) {
        try (DataOutputStream body = new DataOutputStream(exchange.getResponseBody())) {
            exchange.sendResponseHeaders(200, Long.BYTES);
            body.writeLong(value);
        } catch (IOException unexpected) {
            throw new UncheckedIOException(unexpected);
        }
    }

    private void handle(HttpExchange exchange) {
        int order = Integer.parseInt(exchange.getRequestURI().getPath().substring("/orders/".length()));
        CompletableFuture<Long> price = CompletableFuture.supplyAsync(() -> Hostile.mix(order, 20_000), workers);
        if (order % 2 == 0) {
            answer(exchange, price.join());
        } else {
            price.thenAccept(value -> answer(exchange, value));
        }
    }

    private long ask(int order) throws IOException {
        URI uri = URI.create("http://127.0.0.1:" + server.getAddress().getPort() + "/orders/" + order);
        try (Span span = Span.begin("order"); DataInputStream body = new DataInputStream(uri.toURL().openStream())) {
            span.label("number", order);
            return body.readLong();
        }
    }

    @Override
    public Object call() throws Exception {
        long sum = 0;
        try (Span span = Span.begin("round")) {
            List<Future<Long>> answers = new ArrayList<>();
            for (int i = 0; i < 100; i++) {
                int order = i;
                answers.add(clients.submit(span.wrap(() -> ask(order))));
            }
            for (Future<Long> answer : answers) {
                sum = sum * 31 + answer.get();
            }
        }
        return sum;
    }
}
