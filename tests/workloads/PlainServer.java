import com.sun.net.httpserver.Filter;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * A service on the JDK's HTTP server. It prints READY and then its port, and runs until a line comes.
 *
 * "/later" answers from another thread after 30 ms, "/broken" throws, and "?filter" takes 30 ms in a filter. These
 * are slow for one number in fifty: "/file" reads the named pipe "pipe", "/many" makes many calls, and "/aside"
 * sleeps, beside a task that it does not wait for, and "/failing" sleeps in a task that then throws. "/busy"
 * computes, and "/hang" prints a line and never answers. Any other path gets "ok".
 */
public class PlainServer extends Filter {
    static final ScheduledExecutorService TIMER = Executors.newScheduledThreadPool(1);
    static final ExecutorService ASIDE = Executors.newCachedThreadPool();
    static volatile long sink;

    static void pause(int millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException unexpected) {
            throw new IllegalStateException(unexpected);
        }
    }

    static void answer(HttpExchange exchange) {
        try {
            exchange.sendResponseHeaders(200, 2);
            exchange.getResponseBody().write("ok".getBytes("UTF-8"));
            exchange.getResponseBody().close();
        } catch (IOException unexpected) {
            throw new IllegalStateException(unexpected);
        }
    }

    static void readSettings() throws IOException {
        try (InputStream pipe = new FileInputStream("pipe")) {
            sink += pipe.read();
        }
    }

    static void lookUp(int rounds) {
        for (int i = 0; i < rounds; i++) {
            sink += i;
        }
    }

    static void audit() {
        pause(400);
    }

    static void askStore() {
        pause(200);
    }

    static void answerInFailingTask(HttpExchange exchange) {
        ASIDE.execute(() -> {
            askStore();
            answer(exchange);
            throw new IllegalStateException("planted");
        });
    }

    static void handle(HttpExchange exchange) throws IOException {
        String path = exchange.getRequestURI().getPath();
        boolean isSlow = path.endsWith("25") || path.endsWith("75");
        if (path.startsWith("/broken")) {
            throw new IllegalStateException("planted");
        } else if (path.startsWith("/later")) {
            TIMER.schedule(() -> answer(exchange), 30, TimeUnit.MILLISECONDS);
            return;
        } else if (path.startsWith("/file") && isSlow) {
            readSettings();
        } else if (path.startsWith("/many")) {
            for (int i = 0; i < (isSlow ? 3001 : 6); i++) {
                lookUp(isSlow ? 10_000 : 1);
            }
        } else if (path.startsWith("/aside") && isSlow) {
            ASIDE.execute(PlainServer::audit);
            askStore();
        } else if (path.startsWith("/failing") && isSlow) {
            answerInFailingTask(exchange);
            return;
        } else if (path.startsWith("/busy")) {
            lookUp(500_000);
        } else if (path.startsWith("/hang")) {
            System.out.println("hanging");
            pause(Integer.MAX_VALUE);
        }
        answer(exchange);
    }

    @Override
    public void doFilter(HttpExchange exchange, Chain chain) throws IOException {
        if (String.valueOf(exchange.getRequestURI().getQuery()).contains("filter")) {
            pause(30);
        }
        chain.doFilter(exchange);
    }

    @Override
    public String description() {
        return "slow";
    }

    public static void main(String[] args) throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.setExecutor(Executors.newFixedThreadPool(8));
        server.createContext("/", PlainServer::handle).getFilters().add(new PlainServer());
        server.start();
        System.out.println("READY\n" + server.getAddress().getPort());
        System.in.read();
        System.exit(0);
    }
}
