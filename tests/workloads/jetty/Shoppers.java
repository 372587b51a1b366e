import java.io.InputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.util.VirtualThreads;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** A round for Soak: four clients of a Shop in the same JVM, which uses virtual threads where there are any. */
public class Shoppers implements Callable<Object> {
    private final ExecutorService clients = Executors.newFixedThreadPool(4);
    private final int port;

    Shoppers() throws Exception {
        QueuedThreadPool threads = new QueuedThreadPool();
        if (VirtualThreads.areSupported()) {
            threads.setVirtualThreadsExecutor(VirtualThreads.getDefaultVirtualThreadsExecutor());
        }
        port = Shop.open(new Server(threads));
    }

    private int buy(int basket) throws Exception {
        try (InputStream body = URI.create("http://127.0.0.1:" + port + "/?basket=" + basket).toURL().openStream()) {
            return Arrays.hashCode(body.readAllBytes());
        }
    }

    @Override
    public Object call() throws Exception {
        List<Future<Integer>> answers = new ArrayList<>();
        for (int i = 0; i < 200; i++) {
            int basket = i;
            answers.add(clients.submit(() -> buy(basket)));
        }
        long sum = 0;
        for (Future<Integer> answer : answers) {
            sum = sum * 31 + answer.get();
        }
        return sum;
    }
}
