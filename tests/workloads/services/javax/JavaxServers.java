import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import javax.servlet.AsyncContext;
import javax.servlet.DispatcherType;
import javax.servlet.Filter;
import javax.servlet.FilterChain;
import javax.servlet.FilterConfig;
import javax.servlet.ServletException;
import javax.servlet.ServletRequest;
import javax.servlet.ServletResponse;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletRequestWrapper;
import javax.servlet.http.HttpServletResponse;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.descriptor.web.FilterDef;
import org.apache.tomcat.util.descriptor.web.FilterMap;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.servlet.FilterHolder;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** The routes of PlainServer, as a servlet and a filter. Usage: JavaxServers tomcat|jetty */
public class JavaxServers extends HttpServlet implements Filter {
    private static final long serialVersionUID = 1;
    private static final ScheduledExecutorService TIMER = Executors.newScheduledThreadPool(1);

    /** "/later" goes asynchronous twice, for 15 ms each time. */
    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        if (request.getRequestURI().startsWith("/broken")) {
            throw new IllegalStateException("planted");
        } else if (request.getRequestURI().startsWith("/later")) {
            boolean isFirst = request.getDispatcherType() == DispatcherType.REQUEST;
            AsyncContext context = request.startAsync();
            Runnable next = isFirst ? context::dispatch : context::complete;
            TIMER.schedule(next, 15, TimeUnit.MILLISECONDS);
        } else {
            response.getWriter().print("ok");
        }
    }

    @Override
    public void init(FilterConfig config) {}

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain) throws IOException, ServletException {
        try {
            Thread.sleep(request.getParameter("filter") == null ? 0 : 30);
            if (request.getParameter("pool") != null) { // as a filter does that sets a timeout
                TIMER.submit(() -> {
                    chain.doFilter(request, response);
                    return null;
                }).get();
                return;
            }
        } catch (InterruptedException | ExecutionException unexpected) {
            throw new ServletException(unexpected);
        }
        chain.doFilter(new HttpServletRequestWrapper((HttpServletRequest) request), response);
    }

    static int tomcat() throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setPort(0);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        Context context = tomcat.addContext("", null);
        Tomcat.addServlet(context, "all", new JavaxServers()).setAsyncSupported(true);
        context.addServletMappingDecoded("/*", "all");
        FilterDef filter = new FilterDef();
        filter.setFilterName("slow");
        filter.setFilter(new JavaxServers());
        filter.setAsyncSupported("true");
        context.addFilterDef(filter);
        FilterMap mapping = new FilterMap();
        mapping.setFilterName("slow");
        mapping.addURLPattern("/*");
        context.addFilterMap(mapping);
        tomcat.start();
        return tomcat.getConnector().getLocalPort();
    }

    static int jetty() throws Exception {
        Server server = new Server(new InetSocketAddress("127.0.0.1", 0));
        ServletContextHandler context = new ServletContextHandler(server, "/");
        ServletHolder servlet = new ServletHolder(new JavaxServers());
        FilterHolder filter = new FilterHolder(new JavaxServers());
        servlet.setAsyncSupported(true);
        filter.setAsyncSupported(true);
        context.addServlet(servlet, "/*");
        context.addFilter(filter, "/*", EnumSet.of(DispatcherType.REQUEST));
        server.start();
        return ((ServerConnector) server.getConnectors()[0]).getLocalPort();
    }

    public static void main(String[] args) throws Exception {
        System.out.println("READY\n" + (args[0].equals("tomcat") ? tomcat() : jetty()));
        System.in.read();
        System.exit(0);
    }
}
