package java.lang;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;

/** What is particular to servlets, javax or jakarta. An instance is the AsyncListener that ends one request. */
final class JplumbServlets implements InvocationHandler {
    private static final int DEEPEST_WRAPPING = 32;
    private static final JplumbAccessor WRAPPED = new JplumbAccessor("this as(.ServletRequestWrapper) getRequest");
    private static final JplumbAccessor DISPATCH = new JplumbAccessor("this getDispatcherType");
    private static final JplumbAccessor IS_ASYNC = new JplumbAccessor("this isAsyncStarted");
    private static final JplumbAccessor CONTEXT = new JplumbAccessor("this getAsyncContext");
    private static final JplumbStep ADD_LISTENER = new JplumbStep("addListener(*)");

    private final JplumbRequest request;
    private final Method addListener;

    private JplumbServlets(JplumbRequest request, Method addListener) {
        this.request = request;
        this.addListener = addListener;
    }

    /** The container's own request, which stays the same from one dispatch to the next. */
    static Object unwrap(Object servletRequest) throws ReflectiveOperationException {
        Object inner = servletRequest;
        for (int depth = 0; depth < DEEPEST_WRAPPING; depth++) {
            Object wrapped = WRAPPED.from(inner, null, null);
            if (wrapped == null) {
                break;
            }
            inner = wrapped;
        }
        return inner;
    }

    /** And not a later dispatch of a request that began before the recording. */
    static boolean isNew(Object servletRequest) throws ReflectiveOperationException {
        String type = DISPATCH.textFrom(servletRequest, null, null);
        return type == null || type.equals("REQUEST");
    }

    /** Ends the request as its first dispatch returns, or if it has gone asynchronous, when that completes. */
    static void finish(JplumbRequest request, Object servletRequest) throws ReflectiveOperationException {
        boolean goesOn = false;
        try {
            if ((Boolean) IS_ASYNC.from(servletRequest, null, null)) {
                request.leave();
                listen(request, CONTEXT.from(servletRequest, null, null));
                goesOn = true;
                request.run.open.put(servletRequest, request);
            }
        } finally {
            if (!goesOn) {
                request.end();
            }
        }
    }

    private static void listen(JplumbRequest request, Object context) throws ReflectiveOperationException {
        Method add = ADD_LISTENER.methodOf(context);
        Class<?> type = add.getParameterTypes()[0];
        add.invoke(context, Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, new JplumbServlets(request, add)));
    }

    @Override
    public Object invoke(Object listener, Method method, Object[] arguments) {
        switch (method.getName()) {
            case "equals":
                return listener == arguments[0];
            case "hashCode":
                return System.identityHashCode(listener);
            case "toString":
                return "jplumb";
            default:
                onEvent(listener, method.getName(), arguments[0]);
                return null;
        }
    }

    /** A container drops its listeners when a request goes asynchronous again. */
    private void onEvent(Object listener, String name, Object event) {
        try {
            if (name.equals("onComplete")) {
                request.end();
            } else if (name.equals("onStartAsync")) {
                addListener.invoke(CONTEXT.from(event, null, null), listener);
            }
        } catch (ReflectiveOperationException | RuntimeException | VirtualMachineError failure) {
            request.lose();
        }
    }
}
