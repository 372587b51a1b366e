import java.net.URL;
import java.net.URLClassLoader;
import java.util.function.IntUnaryOperator;

/**
 * Calls many compiled methods through an interface, each once after every collection, which has armed their entry
 * barriers. Keep `callAll` from being compiled: the interpreter leaves a Method in a register that the barrier saves.
 *
 * Usage: java EntryBarriers ROUNDS
 */
public class EntryBarriers {
    private static int sum;

    public static class Callee implements IntUnaryOperator {
        @Override
        public int applyAsInt(int value) {
            return value + 1;
        }
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        URL[] path = {EntryBarriers.class.getProtectionDomain().getCodeSource().getLocation()};
        IntUnaryOperator[] callees = new IntUnaryOperator[400];
        for (int i = 0; i < callees.length; i++) {
            Class<?> copy = new URLClassLoader(path, null).loadClass(Callee.class.getName());
            callees[i] = (IntUnaryOperator) copy.getConstructor().newInstance();
        }
        for (int i = 0; i < 1000; i++) {
            callAll(callees);
        }
        for (int left = Integer.parseInt(args[0]); left > 0; left--) {
            System.gc();
            callAll(callees);
        }
    }

    private static void callAll(IntUnaryOperator[] callees) {
        for (IntUnaryOperator callee : callees) {
            sum = callee.applyAsInt(sum);
        }
    }
}
