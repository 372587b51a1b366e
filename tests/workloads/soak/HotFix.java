import java.lang.instrument.ClassDefinition;
import java.nio.charset.StandardCharsets;
import java.util.Scanner;

/**
 * Answers each line with a class's version. For "fix" it first redefines the class, and for "meddle" it starts a
 * thread that keeps retransforming it. Needs Redefining as its agent.
 */
public class HotFix {
    static class Patient {
        static String version() {
            return "broken";
        }
    }

    static void meddle() {
        try {
            while (true) {
                Redefining.instrumentation.retransformClasses(Patient.class);
                Thread.sleep(1);
            }
        } catch (Exception | Error failure) {
            failure.printStackTrace();
            System.exit(1);
        }
    }

    public static void main(String[] args) throws Exception {
        String code = new String(Redefining.codeOf(Patient.class), StandardCharsets.ISO_8859_1);
        byte[] fixed = code.replace("broken", "mended").getBytes(StandardCharsets.ISO_8859_1);
        Patient.version();
        System.out.println("READY");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); System.out.println(Patient.version())) {
            String order = input.nextLine();
            if (order.equals("fix")) {
                Redefining.instrumentation.redefineClasses(new ClassDefinition(Patient.class, fixed));
            } else if (order.equals("meddle")) {
                Thread meddler = new Thread(HotFix::meddle);
                meddler.setDaemon(true);
                meddler.start();
            }
        }
    }
}
