import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import jplumb.Span;

/**
 * An HTTP service on loopback, and its clients. One request in a hundred makes a slow call.
 *
 * Usage: Service pool|virtual plain|span|handed|async|locked REQUESTS
 * "plain" has no spans. "handed" waits for a second executor, and "async" leaves the rest to it. With "locked" the
 * slow call waits for a lock.
 */
public class Service {
    static final AtomicInteger served = new AtomicInteger();
    static final ReentrantLock lock = new ReentrantLock();
    static final ExecutorService backEnd = Executors.newFixedThreadPool(8);
    static String style;
    static volatile long sink;

    static void pause(int millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException unexpected) {
            throw new IllegalStateException(unexpected);
        }
    }

    static void holdLock() {
        lock.lock();
        pause(100);
        lock.unlock();
    }

    static void askDatabase() {
        if (style.equals("locked")) {
            backEnd.execute(Service::holdLock);
            while (!lock.isLocked()) {
                Thread.yield();
            }
            lock.lock();
            lock.unlock();
        } else {
            pause(100);
        }
    }

    static void work(int number, int depth) {
        if (depth > 0) {
            work(number, depth - 1);
            return;
        }
        for (int i = 0; i < 20_000; i++) {
            sink += i;
        }
        pause(1);
        if (number % 100 == 50) {
            askDatabase();
        }
    }

    static void answer(HttpExchange exchange) {
        try {
            exchange.sendResponseHeaders(204, -1);
        } catch (IOException unexpected) {
            throw new IllegalStateException(unexpected);
        }
        exchange.close();
    }

    static void handle(HttpExchange exchange) throws IOException {
        serve(exchange, "GET /order", served.getAndIncrement());
    }

    static void serve(HttpExchange exchange, String name, int number) throws IOException {
        Runnable work = () -> work(number, 40);
        if (style.equals("plain")) {
            work.run();
            answer(exchange);
            return;
        }
        Span span = Span.begin(name).traceId("trace-" + number).label("slow", number % 100 == 50);
        if (style.equals("async")) {
            Runnable within = span.wrap(work);
            backEnd.execute(() -> {
                within.run();
                span.end();
                answer(exchange);
            });
            return;
        }
        try {
            if (style.equals("handed")) {
                backEnd.submit(span.wrap(work)).get();
            } else {
                work.run();
            }
        } catch (Exception unexpected) {
            throw new IOException(unexpected);
        }
        span.end();
        answer(exchange);
    }

    static void ask(int port, String path, int count) {
        for (; count > 0; count--) {
            try (InputStream answer = URI.create("http://127.0.0.1:" + port + path).toURL().openStream()) {
                sink += answer.read();
            } catch (IOException unexpected) {
                throw new IllegalStateException(unexpected);
            }
        }
    }

    static ExecutorService virtualThreads() throws ReflectiveOperationException {
        Class<?> builder = Class.forName("java.lang.Thread$Builder");
        Object named = builder.getMethod("name", String.class, long.class)
                .invoke(Thread.class.getMethod("ofVirtual").invoke(null), "request-", 0L);
        return (ExecutorService) Executors.class.getMethod("newThreadPerTaskExecutor", java.util.concurrent.ThreadFactory.class)
                .invoke(null, builder.getMethod("factory").invoke(named));
    }

    public static void main(String[] args) throws Exception {
        style = args[1];
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        server.setExecutor(args[0].equals("virtual") ? virtualThreads() : Executors.newFixedThreadPool(8));
        server.createContext("/order", Service::handle);
        server.createContext("/warm", exchange -> serve(exchange, "warm-up", 0));
        server.start();
        ask(server.getAddress().getPort(), "/warm", 100);
        Thread[] clients = new Thread[4];
        for (int i = 0; i < clients.length; i++) {
            clients[i] = new Thread(() -> ask(server.getAddress().getPort(), "/order", Integer.parseInt(args[2]) / clients.length));
            clients[i].start();
        }
        for (Thread client : clients) {
            client.join();
        }
        pause(50);
        System.out.println("served=" + served);
        System.exit(0);
    }
}
