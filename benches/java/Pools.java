import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** The twins of pool-burst and pool-one in src/workloads/pools.rs, on a ThreadPoolExecutor. */
final class Pools {
    private static final int POOL_THREADS = 2;
    private static final int BURSTS = 5;

    private Pools() {}

    public static void main(String[] args) throws Exception {
        boolean inBursts = args[0].equals("pool-burst");
        int submitters = Integer.parseInt(args[1]);
        int jobs = Integer.parseInt(args[2]);
        ExecutorService pool = Executors.newFixedThreadPool(POOL_THREADS);
        ExecutorService threads = Executors.newFixedThreadPool(submitters);
        Callable<Long> submitter = () -> inBursts ? bursts(pool, jobs) : oneByOne(pool, jobs);
        List<Callable<Long>> lap = Collections.nCopies(submitters, submitter);
        try {
            long ops = (long) submitters * jobs * (inBursts ? BURSTS : 1);
            Laps.run(ops, () -> sum(threads.invokeAll(lap)));
        } finally {
            pool.shutdown();
            threads.shutdown();
        }
    }

    private static long bursts(ExecutorService pool, int jobs) throws Exception {
        long sum = 0;
        for (int burst = 0; burst < BURSTS; burst++) {
            List<Future<Long>> handles = new ArrayList<>(jobs);
            for (long n = 1; n <= jobs; n++) {
                handles.add(submit(pool, n));
            }
            sum += sum(handles);
        }
        return sum;
    }

    private static long oneByOne(ExecutorService pool, int jobs) throws Exception {
        long sum = 0;
        for (long n = 1; n <= jobs; n++) {
            sum += submit(pool, n).get();
        }
        return sum;
    }

    private static Future<Long> submit(ExecutorService pool, long value) {
        return pool.submit(() -> value);
    }

    private static long sum(List<Future<Long>> handles) throws Exception {
        long sum = 0;
        for (Future<Long> handle : handles) {
            sum += handle.get();
        }
        return sum;
    }
}
