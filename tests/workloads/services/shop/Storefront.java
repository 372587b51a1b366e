package com.example.shop;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.Deflater;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RestController;

/** Routes whose fault is in every request. */
@RestController
public class Storefront {
    private static final Map<Long, byte[]> VISITS = new ConcurrentHashMap<>();
    private static final Queue<Deflater> DEFLATERS = new ConcurrentLinkedQueue<>();
    private final AtomicLong visitors = new AtomicLong();

    /** Tells numbers from words by an exception. */
    private static boolean isNumber(String code) {
        try {
            return Integer.parseInt(code) >= 0;
        } catch (NumberFormatException word) {
            return false;
        }
    }

    @GetMapping("/coupon/{id}")
    public int coupon(@PathVariable int id) {
        int numbers = 0;
        for (int i = 0; i < 500; i++) {
            numbers += isNumber("SAVE" + (id + i)) ? 1 : 0;
        }
        return numbers;
    }

    /** Never forgets a visitor. */
    private void remember(long visitor) {
        VISITS.put(visitor, new byte[256 * 1024]);
    }

    @GetMapping("/visit/{id}")
    public void visit(@PathVariable int id) {
        remember(visitors.incrementAndGet());
    }

    /** Never ends its Deflater, whose memory is native. */
    private static int compress(String text) {
        Deflater deflater = new Deflater();
        DEFLATERS.add(deflater);
        deflater.setInput(text.getBytes(StandardCharsets.UTF_8));
        deflater.finish();
        return deflater.deflate(new byte[256]);
    }

    @GetMapping("/archive/{id}")
    public int archive(@PathVariable int id) {
        return compress("order " + id);
    }

    /** Keeps its lock while it waits. */
    private synchronized void refreshRates() {
        Shop.pause(20);
    }

    @GetMapping("/rates/{id}")
    public void rates(@PathVariable int id) {
        refreshRates();
    }
}
