package com.example.quotes;

import java.time.Duration;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.web.context.WebServerApplicationContext;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.client.WebClient;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A WebFlux service. Each route is slow for one number in fifty. It prints READY and then its port. */
@SpringBootApplication
@RestController
public class Quotes {
    private final WebClient client = WebClient.create();
    private final String remote;
    private volatile long sink;

    public Quotes(@Value("${remote}") String remote) {
        this.remote = remote;
    }

    private static int delayOf(int number) {
        return number % 50 == 25 ? 300 : 0;
    }

    private Mono<String> askCarrier(int millis) {
        return client.get().uri(remote + millis).retrieve().bodyToMono(String.class);
    }

    private Mono<String> askBank() {
        return client.get().uri(remote + 0).retrieve().bodyToMono(String.class);
    }

    private String readLegacy(int millis) throws InterruptedException {
        Thread.sleep(millis);
        return "legacy";
    }

    private String score(int millis) {
        for (long end = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < end;) {
            sink++;
        }
        return "scored";
    }

    @GetMapping("/quote/{id}")
    public Mono<String> quote(@PathVariable int id) {
        return askBank().flatMap(answer -> askCarrier(delayOf(id))).timeout(Duration.ofSeconds(60));
    }

    @GetMapping("/legacy/{id}")
    public Mono<String> legacy(@PathVariable int id) {
        return askBank().then(Mono.fromCallable(() -> readLegacy(delayOf(id))).subscribeOn(Schedulers.boundedElastic()));
    }

    @GetMapping("/retry/{id}")
    public Mono<String> retry(@PathVariable int id) {
        return Mono.just("again").delayElement(Duration.ofMillis(delayOf(id)));
    }

    @GetMapping("/score/{id}")
    public Mono<String> scoreAnswer(@PathVariable int id) {
        return askBank().map(answer -> score(delayOf(id)));
    }

    @PostMapping("/upload/{id}")
    public Mono<String> upload(@PathVariable int id, @RequestBody Mono<String> body) {
        return body.map(text -> score(delayOf(id)));
    }

    @GetMapping("/broken/{id}")
    public Mono<String> broken(@PathVariable int id) {
        return Mono.error(new IllegalStateException("planted"));
    }

    public static void main(String[] args) {
        var context = (WebServerApplicationContext) SpringApplication.run(Quotes.class, args);
        System.out.println("READY\n" + context.getWebServer().getPort());
    }
}
