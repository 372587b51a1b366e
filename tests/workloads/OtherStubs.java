import java.util.Arrays;
import java.util.zip.CRC32;

/** Three stubs other than a plain copy, each under an inlined method: a checksum, a copy of references and pow. */
public class OtherStubs {
    static final CRC32 CRC = new CRC32();
    static byte[] bytes = new byte[8192];
    static Object[] things = new Object[256];
    static double total;
    static Object sink;

    static void hotCrc() {
        CRC.update(bytes, 0, bytes.length);
    }

    static Object[] hotGrow() {
        return Arrays.copyOf(things, things.length + 1);
    }

    static double hotPower(double x) {
        return Math.pow(Math.pow(x + 1.5, 0.37), 1.21);
    }

    static int[] cheapBox(int value) {
        return new int[] {value};
    }

    static void step(int i) {
        if (!Steps.control) {
            hotCrc();
            sink = hotGrow();
            total += hotPower(i);
        }
        sink = cheapBox(i);
    }

    static void batch() {
        for (int i = 0; i < Steps.IN_A_BATCH; i++) {
            step(i & 63);
        }
    }

    public static void main(String[] args) {
        Steps.measure(OtherStubs::batch, args);
    }
}
