/** What a program may do that a profiler must not spoil. Usage: Guest alone | LIBRARY WHAT, which guest.c lists */
public class Guest {
    /** In guest.c. Returns whether all went well. */
    private static native boolean act(String what);

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws InterruptedException {
        if (args[0].equals("alone")) {
            Thread.sleep(1500);
            System.out.println("threads=" + Thread.activeCount());
        } else {
            System.load(args[0]);
            System.out.println(act(args[1]) ? "well" : "badly");
        }
    }
}
