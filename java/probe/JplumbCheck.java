/**
 * For the agent's self-check, which walks these frames and reads their lines. They are far enough into the file that
 * HotSpot stores the first line's number in its long form.
 */
final class JplumbCheck {
    private JplumbCheck() {}

    private static native void call(long check);

    private static void run(long check) {
        call(check);
    }
}
