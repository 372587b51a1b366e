/** Idle, but for young collections. Usage, with -XX:+UseSerialGC -Xmn2m: Collects PER_SECOND */
public class Collects {
    static volatile Object garbage;

    public static void main(String[] args) throws InterruptedException {
        int perSecond = Integer.parseInt(args[0]);
        System.out.println("READY");
        while (true) {
            Thread.sleep(perSecond == 0 ? Long.MAX_VALUE : 1000 / perSecond);
            garbage = new byte[1 << 20];
            garbage = null;
        }
    }
}
