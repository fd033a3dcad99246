package workloads;

import java.util.zip.CRC32;

/**
 * Spends its time between methods rather than in them: in prologues, epilogues, dispatch stubs,
 * adapters, the interpreter's entries, write barriers and intrinsics. Each method has one caller,
 * so any other caller in a profile is wrong. Run with chains.flags.
 */
public final class Calls {
    interface Task {
        int compiledTask(int value);
    }

    abstract static class Base implements Task {
        abstract int compiledVirtual(int value);

        @Override
        public int compiledTask(int value) {
            return compiledVirtual(value) + 1;
        }
    }

    static final class One extends Base {
        @Override
        int compiledVirtual(int value) {
            return value + 1;
        }
    }

    static final class Two extends Base {
        @Override
        int compiledVirtual(int value) {
            return value + 2;
        }
    }

    static final class Three extends Base {
        @Override
        int compiledVirtual(int value) {
            return value + 3;
        }
    }

    private static final Task[] TASKS = {new One(), new Two(), new Three(), value -> value};
    private static final byte[] FROM = new byte[256];
    private static final byte[] TO = new byte[256];
    private static final Object[] OLD = new Object[1 << 16];
    private static final CRC32 CHECKSUM = new CRC32();

    static int compiledDispatch(int value) {
        int sum = 0;
        for (Task task : TASKS) {
            sum += task.compiledTask(value);
        }
        return sum;
    }

    static int interpretedCallee(int value, long a, long b, long c, long d, long e, long f) {
        return compiledFromInterpreter(value, a, b, c, d, e, f) + interpretedLeaf(value);
    }

    static int interpretedLeaf(int value) {
        return value + 1;
    }

    static int compiledFromInterpreter(int value, long a, long b, long c, long d, long e, long f) {
        return (int) (value + a + b + c + d + e + f);
    }

    static int compiledIntrinsics(int value) {
        System.arraycopy(FROM, 0, TO, 0, 128 + (value & 127));
        CHECKSUM.update(TO, 0, 64);
        return (int) Math.log(value & 1023);
    }

    static int compiledStore(int value) {
        OLD[value * 131 & OLD.length - 1] = new int[value & 7];
        return value;
    }

    static int compiledRound(int value) {
        return compiledDispatch(value) + interpretedCallee(value, 1, 2, 3, 4, 5, 6)
                + compiledIntrinsics(value) + compiledStore(value);
    }

    static void interpretedLoop() {
        for (int i = 0;; i++) {
            compiledRound(i);
            if (i == 100_000) {
                System.out.println("ready");
            }
        }
    }

    public static void main(String[] args) {
        new Thread(Calls::interpretedLoop, "calls").start();
    }
}
