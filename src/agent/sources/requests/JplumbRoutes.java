package java.lang;

import java.nio.charset.StandardCharsets;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Names requests, as in "GET /orders/{id}", within a bound on the distinct names. An instance is a node in a tree of
 * paths. A node takes only so many children, so a segment with many values folds even if they don't look like ids.
 */
final class JplumbRoutes {
    private static final String[] METHODS = {"GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "TRACE", "CONNECT", "OTHER"};
    private static final String ID = "{id}";
    private static final int MOST_NODES = 1000;
    private static final int MOST_CHILDREN = 50;
    private static final int MOST_ROUTES = 1000;
    private static final int MOST_SEGMENTS = 12;
    private static final int LONGEST_SEGMENT = 48;
    private static final int LONGEST_NAME = 128;

    private final String path;
    private final AtomicReferenceArray<byte[]> names = new AtomicReferenceArray<>(METHODS.length);
    private final ConcurrentHashMap<String, JplumbRoutes> children = new ConcurrentHashMap<>(2);
    private final AtomicInteger nodes; // of the whole tree
    private volatile JplumbRoutes rest; // for all below it that finds no room

    JplumbRoutes() {
        this("", new AtomicInteger());
    }

    private JplumbRoutes(String path, AtomicInteger nodes) {
        this.path = path;
        this.nodes = nodes;
    }

    /** For a root whose children are a framework's routes. Null if there are too many. */
    JplumbRoutes ofRoute(String route) {
        JplumbRoutes known = children.get(route);
        return known != null || children.size() >= MOST_ROUTES ? known : add(route, route);
    }

    /** For a root whose children are segments. It takes a request's target, which can have a host and a query. */
    JplumbRoutes ofTarget(String target) {
        int end = 0;
        while (end < target.length() && target.charAt(end) != '?' && target.charAt(end) != '#') {
            end++;
        }
        int scheme = target.startsWith("/") ? -1 : target.indexOf("://");
        int start = scheme < 0 ? 0 : target.indexOf('/', scheme + 3);
        JplumbRoutes node = this;
        for (int depth = 0, slash; start >= 0 && start < end; start = slash + 1) {
            slash = target.indexOf('/', start);
            slash = slash < 0 || slash > end ? end : slash;
            if (slash > start) {
                JplumbRoutes child = depth++ < MOST_SEGMENTS ? node.child(segment(target, start, slash)) : null;
                if (child == null) {
                    return node.rest();
                }
                node = child;
            }
        }
        return node;
    }

    /** In UTF-8. */
    byte[] name(String method) {
        int which = 0;
        while (which < METHODS.length - 1 && !METHODS[which].equals(method)) {
            which++;
        }
        byte[] name = names.get(which);
        if (name == null) {
            String text = METHODS[which] + (path.startsWith("/") ? " " : " /") + path;
            name = text.substring(0, Math.min(text.length(), LONGEST_NAME)).getBytes(StandardCharsets.UTF_8);
            names.set(which, name);
        }
        return name;
    }

    /** Without any parameter such as ";jsessionid=...". */
    private static String segment(String target, int start, int end) {
        int digits = 0;
        int at = start;
        for (char each; at < end && (each = target.charAt(at)) != ';'; at++) {
            if (each == '@' || each == '%' || each == '=') { // an address, or other text of the user's
                return ID;
            }
            digits += each >= '0' && each <= '9' ? 1 : 0;
        }
        int length = at - start;
        boolean isId = digits >= 3 || digits == length || (digits > 0 && length >= 20) || length > LONGEST_SEGMENT;
        return isId ? ID : target.substring(start, at);
    }

    private JplumbRoutes child(String segment) {
        JplumbRoutes known = children.get(segment);
        if (known != null) {
            return known;
        }
        if (children.size() >= MOST_CHILDREN && !segment.equals(ID)) {
            return child(ID);
        }
        return nodes.get() >= MOST_NODES ? null : add(segment, path + "/" + segment);
    }

    private JplumbRoutes add(String key, String childPath) {
        nodes.incrementAndGet();
        children.putIfAbsent(key, new JplumbRoutes(childPath, nodes));
        return children.get(key);
    }

    private JplumbRoutes rest() {
        if (rest == null) {
            rest = new JplumbRoutes(path + "/**", nodes);
        }
        return rest;
    }
}
