import com.sun.tools.attach.VirtualMachine;

/** Loads another profiler into a running JVM, for comparison: java LoadAgent PID LIBRARY OPTIONS */
public class LoadAgent {
    public static void main(String[] args) throws Exception {
        VirtualMachine jvm = VirtualMachine.attach(args[0]);
        jvm.loadAgentPath(args[1], args[2]);
        jvm.detach();
    }
}
