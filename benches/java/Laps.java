import java.util.concurrent.Callable;

/** The twin of src/laps.rs, with a warm-up long enough for the JIT compiler. */
final class Laps {
    private static final long WARM_UP_NANOS = 700_000_000L;
    private static final long TIMED_NANOS = 150_000_000L;

    private Laps() {}

    /** Repeats a lap of {@code ops} operations, and prints its result and time. */
    static void run(long ops, Callable<Long> lap) throws Exception {
        long result = lap.call();
        nanosPerLap(WARM_UP_NANOS, result, lap);
        double nanos = nanosPerLap(TIMED_NANOS, result, lap);
        System.out.println("result " + result);
        System.out.println("time " + nanos / ops);
    }

    private static double nanosPerLap(long period, long result, Callable<Long> lap) throws Exception {
        long start = System.nanoTime();
        for (long count = 1; ; count++) {
            if (lap.call() != result) {
                throw new IllegalStateException("two laps gave different results");
            }
            long elapsed = System.nanoTime() - start;
            if (elapsed >= period) {
                return (double) elapsed / count;
            }
        }
    }
}
