//! The life of one runtime.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;
use std::{io, thread};

use gmp::pool::{Pool, WhenFull};
use gmp::runtime::{Builder, Handle, Runtime};
use gmp::sync::Semaphore;

use crate::actor::{Actor, Cut};
use crate::ledger::{self, Count, TOTALS, tracked};
use crate::plan::{Ending, Handoff, PROCS, Plan};
use crate::verdict::{self, Check, NO_THREAD, Patience, ensure, fail, settle};

/// What a round's actors share.
pub struct Stage {
    pub plan: Plan,
    pub pool: Pool,
    pub scenes_played: Count,
    /// Wakers that are used again after their tasks, and their runtime, have gone.
    pub stale_wakers: Mutex<Vec<Waker>>,
    /// For blocking a thread on other tasks, which deadlocks if no thread is left to run them.
    pub threads_to_block: Semaphore,
    /// ORDERING: Relaxed. It is set before a shutdown, and read on seeing one of its effects.
    closing: AtomicBool,
}

impl Stage {
    fn new(plan: Plan) -> Self {
        let policies = [
            WhenFull::Reject,
            WhenFull::CallerRuns,
            WhenFull::Discard,
            WhenFull::DiscardOldest,
        ];
        let pool = Pool::builder("stress")
            .core_threads(1)
            .max_threads(3)
            .queue_capacity([0, 1, 16, 1000][(plan.seed / 12 % 4) as usize])
            .when_full(policies[(plan.seed / 48 % 4) as usize].clone())
            .keep_alive(plan.keep_alive.max(Duration::from_micros(100)))
            .core_timeout(true)
            .on_scheduled_failure(|_| ());
        Self {
            plan,
            pool: pool.build().expect("the settings are possible"),
            scenes_played: Count::new(),
            stale_wakers: Mutex::default(),
            threads_to_block: Semaphore::new(if plan.scarce { 2 } else { 256 }),
            closing: AtomicBool::new(false),
        }
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(Relaxed)
    }

    /// Fails unless there is a good reason for `cut`.
    pub fn excuse(&self, cut: &Cut) {
        // ENOMEM, EAGAIN and EMFILE. The last has no `ErrorKind`.
        let refusals = ["(os error 12)", "(os error 11)", "(os error 24)", NO_THREAD];
        let text = cut.to_string();
        if self.plan.scarce && refusals.iter().any(|refusal| text.contains(refusal)) {
            TOTALS.refusals.add(1);
        } else if !self.is_closing() {
            fail(Check::Wrong, format_args!("a scene ended with: {text}"));
        }
    }

    fn allow<T>(&self, result: io::Result<T>) -> Option<T> {
        result.map_err(|error| self.excuse(&error.into())).ok()
    }
}

/// Plays a round on a thread of its own, whose caches go with it, and fails if it hangs.
pub fn supervise(plan: Plan) {
    verdict::report_on(plan, None);
    let round = thread::spawn(move || play(plan));
    // The round's own waits count as progress: they end, and can say more about what is missing.
    let progress = || TOTALS.operations.get() + verdict::UNSETTLED.get();
    let fresh = || (progress(), Patience::new(plan.patience * 2));
    let (mut seen, mut patience) = fresh();
    while !round.is_finished() {
        if progress() != seen {
            (seen, patience) = fresh();
        }
        if !patience.nap() {
            fail(Check::Hang, "no scene has ended for too long");
        }
    }
    round.join().expect("a panic ends the process");
    verdict::report_on(plan, None);
}

fn play(plan: Plan) {
    let stage = Arc::new(Stage::new(plan));
    let Some(runtime) = stage.allow(build(&plan)) else {
        return;
    };
    let handle = runtime.handle().clone();
    verdict::report_on(plan, Some(handle.clone()));
    let mut director = Actor::new(stage.clone());

    let tasks: Vec<_> = (0..plan.task_actors)
        .map(|_| runtime.spawn(tracked(director.fork().act())))
        .collect();
    let mut threads = Vec::new();
    for _ in 0..plan.thread_actors {
        let (actor, handle) = (director.fork(), handle.clone());
        let act = move || handle.block_on(actor.act());
        threads.extend(stage.allow(thread::Builder::new().spawn(act)));
    }
    let scenes = (tasks.len() + threads.len()) * plan.scenes;
    let meddler = (director.fork(), handle.clone());
    let meddling = thread::Builder::new().spawn(move || meddle(meddler.0, &meddler.1, scenes));
    threads.extend(stage.allow(meddling));
    let join_threads = |threads: &mut Vec<thread::JoinHandle<()>>| {
        (threads.drain(..)).for_each(|thread| thread.join().expect("a panic ends the process"));
    };

    let mut tasks = tasks.into_iter();
    if let Ending::Finished | Ending::Rested = plan.ending {
        for task in tasks.by_ref() {
            ensure(handle.block_on(task).is_ok(), "an actor finishes");
        }
        join_threads(&mut threads);
        // Before the shutdown, which would drop a task that the scheduler had mislaid.
        settle(Check::Leaked, plan.patience, ledger::outstanding);
    } else {
        let cue = director.below(scenes) as u64;
        while stage.scenes_played.get() < cue {
            thread::sleep(Duration::from_micros(100));
        }
    }
    if plan.ending == Ending::Rested {
        settle(Check::Threads, plan.patience, || spare_threads(&handle));
    }

    stage.closing.store(true, Relaxed);
    stop(runtime, &mut director);
    match director.one_in(2) {
        true => stage.pool.shutdown(),
        false => drop(stage.pool.shutdown_now()),
    }
    for task in tasks {
        let panicked = handle.block_on(task).is_err_and(|error| error.is_panic());
        ensure(!panicked, "an actor finishes or is cancelled");
    }
    join_threads(&mut threads);
    ensure(stage.pool.await_termination(Duration::MAX), "a pool ends");
    settle(Check::Leaked, plan.patience, ledger::outstanding);
    let stale = std::mem::take(&mut *stage.stale_wakers.lock().unwrap());
    stale.into_iter().for_each(Waker::wake);

    let stats = handle.stats();
    TOTALS.handoffs.add(stats.total().handoffs);
    TOTALS.refusals.add(stats.threads.refused_by_os);
}

fn build(plan: &Plan) -> io::Result<Runtime> {
    Builder::new()
        .procs(plan.procs)
        .handoff(plan.handoff != Handoff::Off)
        .max_threads(plan.max_threads)
        .max_blocking_threads(plan.max_blocking_threads)
        .thread_keep_alive(plan.keep_alive)
        .pin_to_cores(plan.pinned)
        .stall_threshold(Duration::from_millis(1))
        .on_stall(|stall| drop(stall.to_string()))
        .build()
}

/// Takes Ps away and changes their number. It rests when the actors make no progress, since either
/// move could make up for a lost wake-up.
fn meddle(mut actor: Actor, runtime: &Handle, scenes: usize) {
    const MOVES_PER_SCENE: usize = 32;
    let stage = actor.stage.clone();
    let (mut seen, mut moves) = (0, 0);
    while !stage.is_closing() && seen < scenes as u64 {
        thread::sleep(actor.moment() / 8);
        let played = stage.scenes_played.get();
        moves = if played == seen { moves + 1 } else { 0 };
        seen = played;
        if moves > MOVES_PER_SCENE {
            continue;
        }
        if stage.plan.handoff == Handoff::Forced {
            for _ in 0..runtime.procs().min(8) {
                runtime.force_handoff(actor.below(runtime.procs()));
            }
        }
        if stage.plan.resizes && actor.one_in(8) {
            let procs = [actor.pick(&PROCS), actor.size(8), stage.plan.procs];
            stage.allow(runtime.set_procs(actor.pick(&procs)));
        }
        if actor.one_in(16) {
            drop((runtime.stats(), runtime.blocking_stats()));
        }
    }
}

fn spare_threads(runtime: &Handle) -> Option<String> {
    let threads = runtime.stats().threads.live + runtime.blocking_stats().threads;
    let procs = runtime.procs();
    (threads > procs).then(|| format!("an idle runtime of {procs} Ps keeps {threads} threads"))
}

fn stop(runtime: Runtime, director: &mut Actor) {
    let handle = runtime.handle().clone();
    match director.stage.plan.ending {
        Ending::Finished | Ending::Rested | Ending::Dropped => drop(runtime),
        Ending::TimedOut => drop(runtime.shutdown_timeout(director.moment())),
        Ending::InBackground => runtime.shutdown_background(),
        Ending::FromTask => drop(handle.spawn(async move { drop(runtime) })),
        Ending::FromBlockingJob => drop(handle.spawn_blocking(move || drop(runtime))),
    }
}
