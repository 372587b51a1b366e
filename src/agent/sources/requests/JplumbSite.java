package java.lang;

/** A row of JplumbServers: a method, and what a call of it means. The agent reads `pattern` and `action`. */
final class JplumbSite {
    /** The key is a constructor's own object. It becomes the current request's, for VISIT or RUN to find. */
    static final int ADOPT = 0;
    /** The same for any key. */
    static final int HAND_OVER = 1;
    /** A request begins, unless the key has one already. Either way the call is a part of it. */
    static final int BEGIN = 2;
    /** The key's request ends. */
    static final int END = 3;
    /** When the call returns, the key is the route of the current request. */
    static final int ROUTE = 4;
    /** The call is a part of the key's request. */
    static final int VISIT = 5;
    /** The same for a task, which runs only once. */
    static final int RUN = 6;
    /** Like RUN, but the task follows the call, and lasts until LEAVE. */
    static final int ENTER = 7;
    static final int LEAVE = 8;
    /** The current request executes a statement, if the key is not null. */
    static final int QUERY = 9;
    /** The current request makes a call that no thread will wait for, so its stack is recorded now. */
    static final int CALL = 10;

    final String library;
    final int action;
    final String pattern;
    final JplumbAccessor key;

    JplumbAccessor subject; // null for a servlet request, which is its own key
    JplumbAccessor method;
    JplumbAccessor path;
    JplumbAccessor traceparent;
    JplumbAccessor other; // for VISIT, a further key to hand over; for ROUTE, its prefix
    boolean isFilterChain;
    boolean isInner;
    boolean waitsForReturn;
    volatile boolean isSkipped;

    JplumbSite(String library, int action, String pattern, String key) {
        this.library = library;
        this.action = action;
        this.pattern = pattern;
        this.key = new JplumbAccessor(key);
    }

    /** For BEGIN. The last three start from the subject. No request begins if that is null. */
    JplumbSite reads(String subjectSteps, String methodSteps, String pathSteps, String traceparentSteps) {
        subject = subjectSteps == null ? null : new JplumbAccessor(subjectSteps);
        method = new JplumbAccessor("this ".concat(methodSteps));
        path = new JplumbAccessor("this ".concat(pathSteps));
        traceparent = new JplumbAccessor("this ".concat(traceparentSteps));
        return this;
    }

    /** For BEGIN: it calls itself for each filter, and if it throws, the response is over. */
    void filterChain() {
        isFilterChain = true;
    }

    /** For BEGIN: a filter may call it on another thread, in a task of the same request. */
    void inner() {
        isInner = true;
    }

    /** For END, which otherwise comes as the call begins. */
    void onReturn() {
        waitsForReturn = true;
    }

    void handsOver(String steps) {
        other = new JplumbAccessor(steps);
    }

    void under(String steps) {
        other = new JplumbAccessor(steps);
    }

    boolean isServlet() {
        return action == BEGIN && subject == null;
    }

    boolean isAlternativeOf(JplumbSite site) {
        return action == site.action && library.equals(site.library);
    }
}
