/** A long run of arithmetic in an override, which leaves no record. The method that it overrides has run, but is cold. */
public class Overridden {
    static class Base {
        double work(double x) {
            x = x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x;
            x = x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x;
            x = x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x;
            return x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x + x * x;
        }
    }

    static final class Slow extends Base {
        static double root(double x) {
            return Math.sqrt(Math.sqrt(x + 1) + 2);
        }

        static double root4(double x) {
            return root(root(root(root(x))));
        }

        @Override
        double work(double x) {
            return root4(root4(root4(root4(root4(root4(x))))));
        }
    }

    static final Base WORKER = new Slow();
    static double state;

    static void batch() {
        for (int i = 0; i < Steps.IN_A_BATCH; i++) {
            state = WORKER.work(state);
        }
    }

    public static void main(String[] args) {
        for (int i = 0; i < 300; i++) {
            state = new Base().work(i % 2);
        }
        Steps.measure(Overridden::batch, args);
    }
}
