import java.util.concurrent.atomic.LongAdder;

/** The twin of the workload `adder` in src/workloads/window.rs. */
final class Adders {
    public static void main(String[] args) throws Exception {
        int threads = Integer.parseInt(args[1]);
        long size = Long.parseLong(args[2]);
        LongAdder adder = new LongAdder();
        Laps.run(threads * size, () -> {
            long before = adder.sum();
            Thread[] running = new Thread[threads];
            for (int i = 0; i < threads; i++) {
                running[i] = new Thread(() -> add(adder, size));
                running[i].start();
            }
            for (Thread thread : running) {
                thread.join();
            }
            return adder.sum() - before;
        });
    }

    private static void add(LongAdder adder, long times) {
        for (long i = 0; i < times; i++) {
            adder.add(1);
        }
    }
}
