package workloads;

/** Makes a gigabyte of garbage and keeps none, so that each collection is as short as can be. */
public class Litter {
    private static volatile Object last;

    public static void main(String[] args) {
        for (int i = 0; i < 1_000_000; i++) {
            last = new byte[1000];
        }
    }
}
