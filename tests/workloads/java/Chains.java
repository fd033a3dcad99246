package workloads;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Chains spin|sleep NAME...: a thread for each name warms its call chain up, goes down it once
 * more, prints the JVM's own view of its stack as a JSON line, and stays there. chains.flags
 * chooses how each method is compiled.
 */
public final class Chains {
    private static final int WARM_UP = 8_000;
    private static final int LAST = -1;
    private static final MethodHandle HANDLE = findHandle();

    private static boolean sleep;
    private static CountDownLatch arrived;
    private static volatile boolean never;

    static int hold(int step, String name) {
        if (step == LAST) {
            report(name, new Throwable().getStackTrace());
            stay();
        }
        return step;
    }

    static void stay() {
        arrived.countDown();
        // Spinning now would take the CPU from the chains that are still warming up.
        while (arrived.getCount() > 0) {
            LockSupport.parkNanos(5_000_000);
        }
        while (!never) {
            if (sleep) {
                LockSupport.parkNanos(30_000_000);
            }
        }
    }

    private static void report(String name, StackTraceElement[] frames) {
        StringBuilder line = new StringBuilder("{\"chain\":\"" + name + "\",\"frames\":[");
        for (StackTraceElement frame : frames) {
            line.append("{\"name\":\"" + frame.getClassName() + "." + frame.getMethodName());
            line.append("\",\"line\":" + Math.max(frame.getLineNumber(), 0) + "},");
        }
        line.setLength(line.length() - 1);
        System.out.println(line.append("]}"));
    }

    static int compiledOuter(int step) {
        return inlinedFirst(step) + 1;
    }

    static int inlinedFirst(int step) {
        return inlinedSecond(step) + 1;
    }

    static int inlinedSecond(int step) {
        return interpretedMiddle(step, 1, 2, 3, 4, 5, 6, 7, 8) + 1;
    }

    // So many arguments that the adapters in both directions move the stack pointer.
    static int interpretedMiddle(int step, long a, long b, long c, long d, long e, long f, long g,
            long h) {
        return compiledInner(step, a, b, c, d, e, f, g, h) + 1;
    }

    static int compiledInner(int step, long a, long b, long c, long d, long e, long f, long g,
            long h) {
        return hold(step, "mixed") + (int) (a + b + c + d + e + f + g + h);
    }

    static int compiledNativeCaller(int step) {
        return throughNative(step) + 1;
    }

    static native int throughNative(int step);

    static int calledBack(int step) {
        return hold(step, "jni") + 1;
    }

    static class Shape {
        int sides() {
            return 1;
        }
    }

    static class LateShape extends Shape {
        @Override
        int sides() {
            return 2;
        }
    }

    static Shape shape = new Shape();

    // Compiled while Shape has no subclass, and deoptimised on the stack when one is loaded.
    static int compiledThenDiscarded(int step) {
        return inlinedBeforeDiscard(step) + shape.sides();
    }

    static int inlinedBeforeDiscard(int step) {
        return interpretedLoader(step) + 1;
    }

    static int interpretedLoader(int step) {
        if (step == LAST) {
            try {
                Class.forName("workloads.Chains$LateShape");
            } catch (ClassNotFoundException e) {
                throw new AssertionError(e);
            }
        }
        return hold(step, "deoptimised");
    }

    static int compiledHandleCaller(int step) {
        try {
            return (int) HANDLE.invokeExact(step) + 1;
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    static int handleTarget(int step) {
        return IntStream.of(step).map(value -> hold(value, "handles")).sum();
    }

    private static MethodHandle findHandle() {
        try {
            return MethodHandles.lookup().findStatic(Chains.class, "handleTarget",
                    MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int recurse(int step, int depth) {
        return depth == 0 ? hold(step, "deep") : recurse(step, depth - 1) + 1;
    }

    // A yield moves the frames to the heap, and they come back a few at a time.
    static int interpretedYielder(int step) {
        if (step == LAST) {
            LockSupport.parkNanos(1_000_000);
        }
        return hold(step, "virtual");
    }

    static void interpretedDriver(IntUnaryOperator chain, int rounds) {
        for (int step = 0; step < rounds; step++) {
            chain.applyAsInt(step);
        }
        chain.applyAsInt(LAST);
    }

    private static void start(String name) throws ReflectiveOperationException {
        IntUnaryOperator chain = switch (name) {
            case "mixed" -> Chains::compiledOuter;
            case "jni" -> Chains::compiledNativeCaller;
            case "deoptimised" -> Chains::compiledThenDiscarded;
            case "handles" -> Chains::compiledHandleCaller;
            case "deep" -> step -> recurse(step, step == LAST ? 600 : 2);
            case "virtual" -> Chains::interpretedYielder;
            default -> throw new IllegalArgumentException(name);
        };
        Runnable body = () -> interpretedDriver(chain, WARM_UP);
        if (name.equals("virtual")) {
            Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, body);
        } else {
            new Thread(body, name).start();
        }
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("callback");
        sleep = args[0].equals("sleep");
        arrived = new CountDownLatch(args.length - 1);
        for (int i = 1; i < args.length; i++) {
            start(args[i]);
        }
        arrived.await();
        System.out.println("{\"ready\":true}");
        Thread.sleep(Long.MAX_VALUE);
    }
}
