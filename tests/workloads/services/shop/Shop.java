package com.example.shop;

import jakarta.servlet.Filter;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.web.context.WebServerApplicationContext;
import org.springframework.context.annotation.Bean;

/** A Spring Boot service with planted faults. It prints READY and then its port, and runs until it is killed. */
@SpringBootApplication
public class Shop {
    static void pause(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException unexpected) {
            throw new IllegalStateException(unexpected);
        }
    }

    @Bean
    Filter slowFilter() {
        return (request, response, chain) -> {
            if (request.getParameter("filter") != null) {
                pause(30);
            }
            chain.doFilter(request, response);
        };
    }

    public static void main(String[] args) {
        var context = (WebServerApplicationContext) SpringApplication.run(Shop.class, args);
        System.out.println("READY\n" + context.getWebServer().getPort());
    }
}
