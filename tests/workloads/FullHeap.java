import java.io.IOException;

/** Fills its heap to the last byte at one line of input, and lets go at the next. Answers each with an empty line. */
public class FullHeap {
    private static Object[] chain;

    private static void fill() {
        for (int size = 1 << 16; size > 0; size /= 2) {
            try {
                for (;;) {
                    Object[] link = new Object[size];
                    link[0] = chain;
                    chain = link;
                }
            } catch (OutOfMemoryError expected) {
                // a smaller one may still fit
            }
        }
    }

    public static void main(String[] args) throws IOException {
        System.out.println("READY");
        while (System.in.read() == '\n') {
            if (chain == null) {
                fill();
            } else {
                chain = null;
            }
            System.out.write('\n');
        }
    }
}
