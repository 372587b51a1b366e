import java.io.IOException;
import java.util.concurrent.Callable;

/**
 * Repeats one program's round until its input ends. Every round must give the same result, which is printed.
 *
 * Usage: Soak CLASS [ARGUMENTS], where the class is a Callable, and finds the arguments in `Soak.arguments`.
 */
public class Soak {
    static String[] arguments;
    private static volatile boolean inputEnded;

    private static void awaitEndOfInput() {
        try {
            while (System.in.read() >= 0) {
                continue;
            }
        } catch (IOException unexpected) {
            throw new IllegalStateException(unexpected);
        }
        inputEnded = true;
    }

    private static void repeat(Callable<?> round) throws Exception {
        Object first = round.call();
        int rounds = 1;
        for (; !inputEnded; rounds++) {
            Object result = round.call();
            if (!result.equals(first)) {
                throw new AssertionError("round " + rounds + " gave " + result + ", and not " + first);
            }
        }
        System.out.println("rounds=" + rounds + " result: " + first);
    }

    public static void main(String[] args) {
        arguments = java.util.Arrays.copyOfRange(args, 1, args.length);
        Thread listener = new Thread(Soak::awaitEndOfInput, "listener");
        listener.start();
        System.out.println("READY");
        try {
            repeat((Callable<?>) Class.forName(args[0]).getDeclaredConstructor().newInstance());
        } catch (Exception | Error failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        System.exit(0);
    }
}
