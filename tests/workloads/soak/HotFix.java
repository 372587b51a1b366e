import java.lang.instrument.ClassDefinition;
import java.nio.charset.StandardCharsets;
import java.util.Scanner;

/** Answers each line with a class's version, and for "fix" first redefines it. Needs Redefining as its agent. */
public class HotFix {
    static class Patient {
        static String version() {
            return "broken";
        }
    }

    public static void main(String[] args) throws Exception {
        String code = new String(Redefining.codeOf(Patient.class), StandardCharsets.ISO_8859_1);
        byte[] fixed = code.replace("broken", "mended").getBytes(StandardCharsets.ISO_8859_1);
        Patient.version();
        System.out.println("READY");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); System.out.println(Patient.version())) {
            if (input.nextLine().equals("fix")) {
                Redefining.instrumentation.redefineClasses(new ClassDefinition(Patient.class, fixed));
            }
        }
    }
}
