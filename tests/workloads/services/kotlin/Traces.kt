package com.example.traces

import com.sun.net.httpserver.HttpServer
import java.net.InetSocketAddress
import java.util.concurrent.Executors
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withContext

// A service whose requests move between threads. "/chosen" and "/other" do the same work in different methods, and
// "/quote/N" makes a slow call for one N in fifty.

@Volatile var sink = 0L
val executor = Executors.newFixedThreadPool(2)

fun spin() {
    val end = System.nanoTime() + 40_000_000
    while (System.nanoTime() < end) sink++
}

fun chosenWork() = spin()

fun otherWork() = spin()

fun askCarrier(millis: Long) = Thread.sleep(millis)

suspend fun hop(work: () -> Unit) = coroutineScope {
    repeat(3) {
        work()
        val parallel = async(Dispatchers.Default) {
            work()
            delay(5)
            work()
        }
        withContext(Dispatchers.IO) {
            work()
            executor.submit(work).get()
        }
        parallel.await()
    }
}

fun main() {
    val server = HttpServer.create(InetSocketAddress("127.0.0.1", 0), 0)
    server.executor = Executors.newFixedThreadPool(4)
    for (route in listOf("/chosen", "/other", "/quote")) {
        server.createContext(route) { exchange ->
            val number = exchange.requestURI.path.substringAfterLast('/').toInt()
            runBlocking(Dispatchers.Default) {
                when (route) {
                    "/chosen" -> hop(::chosenWork)
                    "/other" -> hop(::otherWork)
                    else -> withContext(Dispatchers.IO) { askCarrier(if (number % 50 == 25) 300 else 1) }
                }
            }
            exchange.sendResponseHeaders(200, -1)
            exchange.close()
        }
    }
    server.start()
    println("READY\n${server.address.port}")
}
