/** A matrix product whose innermost loop is in a method of its own, after a short loop that is innocent. */
public class NestedLoops {
    static float[][] left = new float[8][192], right = new float[8][192];
    static float[] result = new float[64];
    static Object sink;

    static float dot(float[] a, float[] b) {
        float sum = 0;
        for (int k = 0; k < a.length; k++) {
            sum += a[k] * b[k];
        }
        return sum;
    }

    static void hotMultiply(int rows) {
        for (int i = 0; i < rows; i++) {
            for (int j = 0; j < right.length; j++) {
                result[i * 8 + j] = dot(left[i], right[j]);
            }
        }
    }

    static void cheapClear() {
        for (int i = 0; i < result.length; i++) {
            result[i] = i;
        }
    }

    static void step(int i) {
        cheapClear();
        hotMultiply(Steps.control ? 0 : left.length);
        sink = new int[] {i};
    }

    static void batch() {
        for (int i = 0; i < Steps.IN_A_BATCH; i++) {
            step(i & 63);
        }
    }

    public static void main(String[] args) {
        Steps.measure(NestedLoops::batch, args);
    }
}
