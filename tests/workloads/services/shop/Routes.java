package com.example.shop;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;

/** A route that takes a number has its fault for one number in fifty. */
@RestController
public class Routes {
    private static final Pattern WORDS = Pattern.compile("(.*a){9}!");
    private static final List<int[]> CATALOGUE = new ArrayList<>();

    private final Orders orders;
    private final String remote;
    private final RestTemplate blockingClient = new RestTemplate();
    private final RestClient jdkClient = RestClient.builder().requestFactory(new JdkClientHttpRequestFactory()).build();
    private final ScheduledExecutorService timer = Executors.newScheduledThreadPool(1);
    private volatile long sink;

    public Routes(Orders orders, @Value("${remote}") String remote) {
        this.orders = orders;
        this.remote = remote;
        for (int i = 0; i < 2_000_000; i++) {
            CATALOGUE.add(new int[1]);
        }
    }

    private static boolean isFaulty(int number) {
        return number % 50 == 25;
    }

    @GetMapping("/orders/{id}")
    public long order(@PathVariable int id) {
        return orders.total(isFaulty(id) ? 0 : 1);
    }

    @GetMapping("/stock/{id}")
    public int stock(@PathVariable int id) {
        return orders.count();
    }

    @GetMapping("/export")
    public void export() throws SQLException {
        orders.export();
    }

    @GetMapping("/search/{id}")
    public boolean search(@PathVariable int id) {
        return validate("a".repeat(isFaulty(id) ? 28 : 5));
    }

    private boolean validate(String query) {
        return WORDS.matcher(query).matches();
    }

    @GetMapping("/quote/{id}")
    public String quote(@PathVariable int id) {
        return askCarrier(isFaulty(id) ? 300 : 0);
    }

    private String askCarrier(int millis) {
        return blockingClient.getForObject(remote + millis, String.class);
    }

    @GetMapping("/tax/{id}")
    public String tax(@PathVariable int id) {
        return jdkClient.get().uri(remote + (isFaulty(id) ? 300 : 0)).retrieve().body(String.class);
    }

    @GetMapping("/report/{id}")
    public void report(@PathVariable int id) {
        if (isFaulty(id)) {
            freeMemory();
        }
    }

    private void freeMemory() {
        System.gc();
    }

    /** C2 leaves the safepoint poll out of a counted loop, under the parallel collector. */
    private static long checksum(int rounds) {
        long sum = 1;
        for (int i = 0; i < rounds; i++) {
            sum = sum * 31 + (sum >>> 7) + i;
        }
        return sum;
    }

    @GetMapping("/verify/{id}")
    public long verify(@PathVariable int id) {
        if (isFaulty(id)) {
            timer.schedule(() -> Thread.getAllStackTraces(), 20, TimeUnit.MILLISECONDS); // as a monitor would
        }
        return checksum(isFaulty(id) ? 300_000_000 : 100_000);
    }

    /** It is innocent, and nearly always in progress. */
    @GetMapping({"/cart/{id}", "/wishes/{id}", "/ping/{id}"})
    public void browse(@PathVariable int id) {
        Shop.pause(5);
    }

    private void compute(long rounds) {
        for (long i = 0; i < rounds; i++) {
            sink += i;
        }
    }

    @GetMapping("/price/{id}")
    public void price(@PathVariable int id) {
        compute(2_000_000);
    }

    /** Takes all the cores for a while. */
    @GetMapping("/batch")
    public void batch() {
        long end = System.nanoTime() + 700_000_000;
        for (int i = 0; i < 12 * Runtime.getRuntime().availableProcessors(); i++) {
            new Thread(() -> {
                while (System.nanoTime() < end) {
                    Thread.onSpinWait();
                }
            }).start();
        }
    }

    @GetMapping("/later/{id}")
    public CompletableFuture<String> later(@PathVariable int id) {
        CompletableFuture<String> answer = new CompletableFuture<>();
        timer.schedule(() -> answer.complete("later"), 30, TimeUnit.MILLISECONDS);
        return answer;
    }

    @GetMapping("/pooled/{id}")
    public Callable<String> pooled(@PathVariable int id) {
        return () -> askCarrier(isFaulty(id) ? 300 : 0);
    }

    @GetMapping("/broken/{id}")
    public void broken(@PathVariable int id) {
        throw new IllegalStateException("planted");
    }
}
