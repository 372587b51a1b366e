/** An interface call with two receivers, both inlined, of which one is slow. */
public class VirtualCall {
    interface Shape {
        double area(double scale);
    }

    static final class Square implements Shape {
        @Override
        public double area(double scale) {
            return scale * scale;
        }
    }

    static final class Curve implements Shape {
        final double[] heights = new double[300];

        double hotIntegrate(double scale) {
            double sum = 0;
            for (double height : heights) {
                sum += Math.sqrt(height + scale);
            }
            return sum;
        }

        @Override
        public double area(double scale) {
            return Steps.control ? scale : hotIntegrate(scale);
        }
    }

    static Shape[] shapes = {new Square(), new Curve()};
    static double total;
    static Object sink;

    static void step(int i) {
        total += shapes[i & 1].area(i);
        sink = new int[] {i};
    }

    static void batch() {
        for (int i = 0; i < Steps.IN_A_BATCH; i++) {
            step(i & 63);
        }
    }

    public static void main(String[] args) {
        Steps.measure(VirtualCall::batch, args);
    }
}
