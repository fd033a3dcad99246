package workloads;

import java.io.IOException;

/**
 * Keeps a collector busy: Churn ROUNDS [wait]. It holds a live set, makes garbage, and asks for a
 * collection after each round. With "wait" it prints "ready" and starts on a line of input.
 */
public class Churn {
    private static final int LIVE = 50_000;
    private static final Object[] live = new Object[LIVE];

    public static void main(String[] args) throws IOException {
        if (args.length > 1) {
            System.out.println("ready");
            System.in.read();
        }
        int slot = 0;
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            for (int i = 0; i < 10 * LIVE; i++) {
                live[slot] = new byte[64];
                slot = (slot + 7919) % LIVE;
            }
            System.gc();
        }
    }
}
