import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Threads that never come back. Two are deadlocked on monitors and two on locks, one waits behind them, two wait for
 * each other with a timeout, and the rest are parked. Runs until it has read a line.
 *
 * Usage: Stuck platform|virtual PARKED
 */
public class Stuck {
    private static final class Account {}

    private static final CountDownLatch HOLDING = new CountDownLatch(6);

    public static void main(String[] args) throws Exception {
        ExecutorService threads = Checkout.threads(args[0]);
        Account[] accounts = {new Account(), new Account()};
        Lock[] locks = {new ReentrantLock(), new ReentrantLock(), new ReentrantLock(), new ReentrantLock()};
        for (int i = 0; i < 2; i++) {
            int own = i;
            threads.submit(() -> transfer(accounts[own], accounts[1 - own]));
            threads.submit(() -> swap(locks[own], locks[1 - own]));
            threads.submit(() -> trySwap(locks[2 + own], locks[3 - own]));
        }
        HOLDING.await();
        threads.submit(() -> queue(locks[0]));
        CountDownLatch parked = new CountDownLatch(Integer.parseInt(args[1]));
        for (long left = parked.getCount(); left > 0; left--) {
            threads.submit(() -> idle(parked));
        }
        parked.await();
        Thread.sleep(200);
        System.out.println("READY");
        System.in.read();
        System.exit(0);
    }

    private static void meet() throws InterruptedException {
        HOLDING.countDown();
        HOLDING.await();
    }

    private static Object transfer(Account from, Account to) throws InterruptedException {
        synchronized (from) {
            meet();
            synchronized (to) {
                return null;
            }
        }
    }

    private static Object swap(Lock one, Lock other) throws InterruptedException {
        one.lock();
        meet();
        other.lock();
        return null;
    }

    private static boolean trySwap(Lock one, Lock other) throws InterruptedException {
        one.lock();
        meet();
        return other.tryLock(1, TimeUnit.HOURS);
    }

    private static void queue(Lock lock) {
        lock.lock();
    }

    private static void idle(CountDownLatch parked) {
        parked.countDown();
        while (true) {
            LockSupport.park();
        }
    }
}
