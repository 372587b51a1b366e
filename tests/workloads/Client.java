import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.Base64;

/**
 * Calls async-profiler's Java class, or a shaded copy, while two threads spin and allocate. Each line of input is a
 * method's name and its arguments, between tabs. Each answer is a line: "ok" or an exception's class, and Base64.
 *
 * Usage: java Client CLASS [LIBRARY]
 */
public class Client {
    static volatile Object sink;

    static void spin() {
        for (long sum = 1, turn = 0; ; sum = sum * 31 + 7) {
            if (++turn % 4096 == 0) {
                sink = new byte[512 + (int) (sum & 1)];
            }
        }
    }

    static void sleep() {
        while (true) {
            java.util.concurrent.locks.LockSupport.park();
        }
    }

    static Thread started(Runnable work, String name) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static Object argument(Class<?> type, String text) throws Exception {
        if (type == Thread.class) {
            return Thread.getAllStackTraces().keySet().stream().filter(each -> each.getName().equals(text)).findAny()
                    .orElse(null);
        }
        return type == long.class ? Long.valueOf(text) : type == int.class ? Integer.valueOf(text)
                : type.isEnum() ? type.getField(text).get(null) : (Object) text;
    }

    static Object call(Object profiler, String[] words) throws Exception {
        for (Method method : profiler.getClass().getMethods()) {
            if (method.getName().equals(words[0])) {
                Object[] arguments = new Object[words.length - 1];
                for (int i = 0; i < arguments.length; i++) {
                    arguments[i] = argument(method.getParameterTypes()[i], words[i + 1]);
                }
                return method.invoke(profiler, arguments);
            }
        }
        throw new NoSuchMethodException(words[0]);
    }

    public static void main(String[] args) throws Exception {
        Object profiler = Class.forName(args[0]).getMethod("getInstance", String.class)
                .invoke(null, args.length > 1 ? args[1] : null);
        started(Client::spin, "spinner");
        started(Client::sleep, "sleeper");
        System.out.println("READY");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null && !line.equals("exit"); ) {
            String outcome = "ok";
            Object result;
            try {
                result = call(profiler, line.split("\t"));
            } catch (InvocationTargetException thrown) {
                outcome = thrown.getCause().getClass().getSimpleName();
                result = thrown.getCause().getMessage();
            }
            byte[] bytes = result instanceof byte[] ? (byte[]) result : ("" + result).getBytes(StandardCharsets.UTF_8);
            System.out.println(outcome + " " + Base64.getEncoder().encodeToString(bytes));
        }
    }
}
