import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;

/** The routes of PlainServer, on Jetty 12 without servlets. */
public class PlainJetty extends Handler.Abstract {
    @Override
    public boolean handle(Request request, Response response, Callback callback) throws InterruptedException {
        String target = request.getHttpURI().getPathQuery();
        Runnable answer = () -> Content.Sink.write(response, true, "ok", callback);
        Thread.sleep(target.contains("filter") ? 30 : 0);
        if (target.startsWith("/broken")) {
            throw new IllegalStateException("planted");
        } else if (target.startsWith("/later")) {
            request.getComponents().getScheduler().schedule(answer, 30, TimeUnit.MILLISECONDS);
        } else {
            answer.run();
        }
        return true;
    }

    public static void main(String[] args) throws Exception {
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        server.setHandler(new PlainJetty());
        server.start();
        System.out.println("READY\n" + ((ServerConnector) server.getConnectors()[0]).getLocalPort());
        server.join();
    }
}
