import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import jplumb.Span;

/** A virtual thread for each request, which has a trace id of its own and sleeps briefly. Usage: Crowd REQUESTS */
public class Crowd {
    public static void main(String[] args) throws Exception {
        ExecutorService threads = Checkout.threads("virtual");
        Semaphore room = new Semaphore(100);
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            String id = "trace-" + i;
            room.acquire();
            threads.submit(() -> {
                Span span = Span.begin("request").traceId(id);
                LockSupport.parkNanos(1_000_000);
                span.end();
                room.release();
            });
        }
        room.acquire(100);
    }
}
