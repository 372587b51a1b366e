package org.apache.catalina.core;

/** As much of a servlet's request as the probes read. */
public class HttpServletRequest {
    private final String target;

    HttpServletRequest(String target) {
        this.target = target;
    }

    public String getMethod() {
        return "GET";
    }

    public String getRequestURI() {
        return target;
    }

    public String getHeader(String name) {
        return null;
    }

    public String getDispatcherType() {
        return "REQUEST";
    }

    public boolean isAsyncStarted() {
        return false;
    }
}
