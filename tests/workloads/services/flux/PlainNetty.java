package com.example.plain;

import java.time.Duration;
import reactor.core.publisher.Mono;
import reactor.netty.DisposableServer;
import reactor.netty.http.server.HttpServer;

/** The routes of PlainServer, on Reactor Netty alone. */
public class PlainNetty {
    public static void main(String[] args) {
        DisposableServer server = HttpServer.create().host("127.0.0.1").route(routes -> routes
                .get("/orders/{id}", (request, response) -> response.sendString(Mono.just("ok")))
                .get("/later/{id}", (request, response) -> response.sendString(Mono.just("ok").delayElement(Duration.ofMillis(30))))
                .get("/broken/{id}", (request, response) -> Mono.error(new IllegalStateException("planted"))))
                .bindNow();
        System.out.println("READY\n" + server.port());
        server.onDispose().block();
    }
}
