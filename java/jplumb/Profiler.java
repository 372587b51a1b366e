package jplumb;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/**
 * Controls the recording of this JVM. If the agent is not loaded yet, it is loaded from this jar.
 * Each method throws an IllegalStateException that says why, if the agent refuses.
 */
public final class Profiler {
    private Profiler() {}

    /** Takes the agent's options, as in "interval=1ms,wall=10ms,file=app.jfr". */
    public static void start(String options) {
        execute("start," + options);
    }

    public static void stop() {
        execute("stop");
    }

    /** Saves what has been recorded, while running or after a stop. The suffix picks the format. */
    public static void dump(Path file) {
        execute("dump,file=" + file.toAbsolutePath().toString().replace("%", "%%").replace(",", "%,"));
    }

    /** Takes any request that the agent accepts, such as "status", and returns its answer. */
    public static String execute(String options) {
        if (Stay.isVirtual(Thread.currentThread())) {
            return executeOnPlatformThread(options);
        }
        load();
        return Agent.execute(String.valueOf(options));
    }

    /** The agent learns the JVM's layout from the calling thread, and can block that thread for seconds. */
    private static String executeOnPlatformThread(String options) {
        try {
            return CompletableFuture.supplyAsync(() -> execute(options), task -> new Thread(task, "jplumb caller").start()).join();
        } catch (CompletionException failure) {
            throw new IllegalStateException(failure.getCause().getMessage(), failure.getCause());
        }
    }

    private static synchronized void load() {
        if (Agent.isLinked()) {
            return;
        }
        String processor = System.getProperty("os.arch").replace("amd64", "x86_64");
        try (InputStream library = Profiler.class.getResourceAsStream(processor + "/libjplumb.so")) {
            if (library == null) {
                throw new IOException("the jar has no agent for " + processor);
            }
            Path folder = Files.createTempDirectory("jplumb");
            Path copy = folder.resolve("libjplumb.so");
            folder.toFile().deleteOnExit();
            copy.toFile().deleteOnExit(); // until then, the agent reads its own symbols from it
            Files.copy(library, copy, StandardCopyOption.REPLACE_EXISTING);
            System.load(copy.toAbsolutePath().toString());
        } catch (IOException | UnsatisfiedLinkError cause) {
            throw new IllegalStateException("cannot load the jplumb agent: " + cause.getMessage(), cause);
        }
        Agent.isLinked();
    }
}
