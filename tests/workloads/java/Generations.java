package workloads;

import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * Loads, compiles, runs and unloads one class after another, so that code and metadata addresses
 * are used again and again. The thread named after a class is the only one that runs it.
 */
public final class Generations {
    /** Loaded only as copies, with other digits in its name. */
    public static final class G0000 implements Runnable {
        private static long compiledWork(long value) {
            for (int i = 0; i < 500; i++) {
                value = value * 31 + i;
            }
            return value;
        }

        private static long interpretedLoop() {
            long value = 0;
            for (int i = 0; i < 60_000; i++) {
                value = compiledWork(value);
            }
            return value;
        }

        @Override
        public void run() {
            interpretedLoop();
        }
    }

    private static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private static void run(String template, String name) throws Exception {
        byte[] bytes = template.replace("G0000", name).getBytes(StandardCharsets.ISO_8859_1);
        Object task = new Loader().define(bytes).getConstructor().newInstance();
        Thread thread = new Thread((Runnable) task, name);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        String template;
        try (InputStream in = Generations.class.getResourceAsStream("Generations$G0000.class")) {
            template = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
        System.out.println("ready");
        for (int i = 1; i < 10_000; i++) {
            String name = "G" + Integer.toString(10_000 + i).substring(1);
            run(template, name);
            System.out.println(name);
            // A class outlives its thread by this long, as it would in a server that redeploys.
            Thread.sleep(Long.parseLong(args[0]));
            System.gc();
        }
    }
}
