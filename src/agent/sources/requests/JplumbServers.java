package java.lang;

import static java.lang.JplumbSite.ADOPT;
import static java.lang.JplumbSite.BEGIN;
import static java.lang.JplumbSite.CALL;
import static java.lang.JplumbSite.END;
import static java.lang.JplumbSite.ENTER;
import static java.lang.JplumbSite.HAND_OVER;
import static java.lang.JplumbSite.LEAVE;
import static java.lang.JplumbSite.QUERY;
import static java.lang.JplumbSite.ROUTE;
import static java.lang.JplumbSite.RUN;
import static java.lang.JplumbSite.VISIT;

import java.util.ArrayList;
import java.util.List;

/**
 * The table of the methods that get probes. To follow another server or library, add rows.
 *
 * <p>A row has an action (see JplumbSite), a pattern as for `trace`, and the way to its key (see JplumbAccessor). A
 * library's rows for BEGIN are alternatives, for its several versions, and so are those for END and for ROUTE.
 */
final class JplumbServers {
    private static final String TRACE = "(traceparent)";
    private static final String SPRING = "org.springframework.web.";
    private static final String JETTY = "org.eclipse.jetty.";
    private static final String NETTY = "reactor.netty.";
    private static final String TASKS = "java.util.concurrent.";

    private final List<JplumbSite> sites = new ArrayList<>();
    private String library;

    private JplumbServers() {}

    static JplumbSite[] sites() {
        JplumbServers table = new JplumbServers();
        table.servlets();
        table.jetty();
        table.reactorNetty();
        table.jdkServer();
        table.routes();
        table.tasks();
        table.calls();
        return table.sites.toArray(new JplumbSite[0]);
    }

    /** The outermost of these begins the request. The API's own method serves for any other container. */
    private void servlets() {
        library = "Tomcat";
        servlet("org.apache.catalina.core.StandardEngineValve.invoke", "0");
        add(ADOPT, "org.apache.catalina.core.AsyncContextImpl$RunnableWrapper.<init>", "this");
        add(RUN, "org.apache.catalina.core.AsyncContextImpl$RunnableWrapper.run", "this");
        library = "Undertow";
        servlet("io.undertow.servlet.handlers.FilterHandler$FilterChainImpl.doFilter", "0").inner();
        library = "the servlet container";
        servlet("javax.servlet.http.HttpServlet.service(Ljavax/servlet/ServletRequest;", "0").inner();
        servlet("jakarta.servlet.http.HttpServlet.service(Ljakarta/servlet/ServletRequest;", "0").inner();
    }

    private void jetty() {
        library = "Jetty";
        servlet(JETTY + "server.Server.handle*(Lorg/eclipse/jetty/server/HttpChannel;", "0 getRequest");
        add(BEGIN, JETTY + "server.Server.handle(Lorg/eclipse/jetty/server/Request;", "0 getComponents _request")
                .reads("0", "getMethod", "getHttpURI getPath", "getHeaders get" + TRACE);
        add(END, JETTY + "server.internal.HttpChannelState.completeStream", "this _request");
        add(END, JETTY + "server.internal.HttpChannelState$HandlerInvoker.completeStream", "this this$0 _request");
        add(VISIT, JETTY + "ee*.servlet.ServletChannel.handle()", "this getRequest getComponents _request");
        add(VISIT, JETTY + "ee*.nested.HttpChannel.handle()", "this getCoreRequest getComponents _request");
    }

    private void reactorNetty() {
        library = "Reactor Netty";
        add(BEGIN, NETTY + "http.server.HttpServerOperations.onInboundNext", "this")
                .reads("1 as(.HttpRequest)", "method name", "uri", "headers get" + TRACE);
        add(END, NETTY + "channel.ChannelOperations.terminate()", "this");
        add(END, NETTY + "http.server.HttpServerOperations.withWebsocketSupport", "this");
        library = "Reactor Netty's router";
        add(ROUTE, NETTY + "http.server.DefaultHttpServerRoutes$HttpRouteHandler.apply", "this path");
        library = "Reactor Netty's client";
        add(ADOPT, NETTY + "http.client.HttpClientConnect$HttpClientHandler.<init>", "this");
        add(VISIT, NETTY + "http.client.HttpClientConnect$HttpClientHandler.requestWithBody", "this").handsOver("0");
        add(VISIT, NETTY + "http.client.HttpClientOperations.onInboundNext", "this");
    }

    private void jdkServer() {
        library = "the JDK's HTTP server";
        add(BEGIN, "com.sun.net.httpserver.Filter$Chain.doFilter", "0 as(ExchangeImpl) impl")
                .reads("0", "getRequestMethod", "getRequestURI getRawPath", "getRequestHeaders getFirst" + TRACE)
                .filterChain();
        add(END, "sun.net.httpserver.ServerImpl.addEvent", "0 exchange");
        add(END, "sun.net.httpserver.ExchangeImpl.close", "this").onReturn();
    }

    private void routes() {
        library = "Spring MVC";
        add(ROUTE, SPRING + "servlet.DispatcherServlet.getHandler(",
                "0 getAttribute(" + SPRING + "servlet.HandlerMapping.bestMatchingPattern)").under("0 getContextPath");
        library = "Spring WebFlux";
        for (String method : new String[] {"handleRequestWith", "invokeHandler"}) {
            add(ROUTE, SPRING + "reactive.DispatcherHandler." + method,
                    "0 getAttribute(" + SPRING + "reactive.HandlerMapping.bestMatchingPattern)")
                    .under("0 getRequest getPath contextPath value");
        }
    }

    /** Reactor's schedulers and Spring's executors are built on these. */
    private void tasks() {
        library = "the JDK's executors";
        for (String task : new String[] {"FutureTask", "CompletableFuture$AsyncSupply", "CompletableFuture$AsyncRun"}) {
            add(ADOPT, TASKS + task + ".<init>", "this");
            add(RUN, TASKS + task + ".run()", "this");
        }
        add(HAND_OVER, TASKS + "ThreadPoolExecutor.execute", "0");
        add(ENTER, TASKS + "ThreadPoolExecutor.beforeExecute", "1");
        add(LEAVE, TASKS + "ThreadPoolExecutor.getTask", "this");
        add(LEAVE, TASKS + "ThreadPoolExecutor.processWorkerExit", "this"); // the task has thrown
    }

    private void calls() {
        library = "JDBC";
        for (String method : new String[] {"execute(", "executeQuery", "execute*Update", "execute*Batch()"}) {
            add(QUERY, "*Statement*." + method, "this as(java.sql.Statement)");
        }
        library = "asynchronous calls";
        add(CALL, SPRING + "reactive.function.client.DefaultWebClient$DefaultRequestBodyUriSpec.exchange(", "this");
        add(CALL, NETTY + "http.client.HttpClient.request(", "this");
        add(CALL, "jdk.internal.net.http.HttpClientFacade.sendAsync", "this");
        add(CALL, "reactor.core.publisher.MonoDelay.<init>", "this");
        add(CALL, "reactor.core.publisher.MonoDelayElement.<init>", "this");
    }

    private JplumbSite servlet(String pattern, String request) {
        return add(BEGIN, pattern, request.concat(" as(.HttpServletRequest)"))
                .reads(null, "getMethod", "getRequestURI", "getHeader" + TRACE);
    }

    private JplumbSite add(int action, String pattern, String key) {
        JplumbSite site = new JplumbSite(library, action, pattern, key);
        sites.add(site);
        return site;
    }
}
