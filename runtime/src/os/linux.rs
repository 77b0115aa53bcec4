//! What Linux tells about a thread. Each source may be denied by a sandbox, and is then absent.

use std::fs::File;
use std::io::Read;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::sync::LazyLock;
use std::time::Duration;

use gmp_scheduler::{RunState, Sample};
use rustix::thread::{CpuSet, MembarrierCommand, Pid};

pub(super) struct ThreadId {
    tid: Pid,
    cpu_clock: Option<libc::clockid_t>,
    /// `/proc` may belong to another PID namespace, so it is asked for its own name for the thread.
    stat: Option<std::path::PathBuf>,
}

impl ThreadId {
    pub(super) fn current() -> Self {
        let mut clock = 0;
        // SAFETY: the calling thread exists, and `clock` is writable.
        let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        let in_proc = std::fs::read_link("/proc/thread-self").ok();
        Self {
            tid: rustix::thread::gettid(),
            cpu_clock: (error == 0).then_some(clock),
            stat: in_proc.map(|thread| std::path::Path::new("/proc").join(thread).join("stat")),
        }
    }

    pub(super) fn sample(&self) -> Sample {
        Sample {
            cpu_time: self.cpu_time(),
            state: self.state(),
        }
    }

    fn cpu_time(&self) -> Option<Duration> {
        let mut time = MaybeUninit::uninit();
        // SAFETY: `time` is writable, and written on success. A dead thread's clock is an error.
        let time = unsafe {
            let read = libc::clock_gettime(self.cpu_clock?, time.as_mut_ptr()) == 0;
            read.then(|| time.assume_init())?
        };
        let (seconds, nanos) = (time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?);
        Some(Duration::new(seconds, nanos))
    }

    /// The file is opened each time: hundreds of Ms must not use up the program's descriptors.
    fn state(&self) -> Option<RunState> {
        let mut start = [0; 64];
        let read = File::open(self.stat.as_ref()?)
            .ok()?
            .read(&mut start)
            .ok()?;
        state_in(&start[..read])
    }

    pub(super) fn allow(&self, cores: &[usize]) {
        // If the system refuses, it will have refused the pin too.
        confine(Some(self.tid), cores);
    }
}

/// The cores that the calling thread may run on.
pub(super) fn allowed_cores() -> Option<Vec<usize>> {
    let set = rustix::thread::sched_getaffinity(None).ok()?;
    Some(Vec::from_iter(
        (0..CpuSet::MAX_CPU).filter(|&core| set.is_set(core)),
    ))
}

/// Pins the calling thread, if the system agrees.
pub(super) fn pin_to(core: usize) {
    confine(None, &[core]);
}

fn confine(thread: Option<Pid>, cores: &[usize]) {
    let mut set = CpuSet::new();
    cores.iter().for_each(|&core| set.set(core));
    let _ = rustix::thread::sched_setaffinity(thread, &set);
}

/// Reads `pid (name) state ...`. The name is any 15 bytes, and only numbers follow the state.
fn state_in(stat: &[u8]) -> Option<RunState> {
    let name_end = stat.iter().rposition(|&byte| byte == b')')?;
    Some(match stat.get(name_end + 2)? {
        b'R' => RunState::Runnable,
        _ => RunState::Sleeping,
    })
}

pub(crate) fn has_process_barrier() -> bool {
    static REGISTERED: LazyLock<bool> = LazyLock::new(|| {
        rustix::thread::membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
    });
    *REGISTERED
}

pub(crate) fn process_barrier() {
    if rustix::thread::membarrier(MembarrierCommand::PrivateExpedited).is_err() {
        // A sandbox has closed since we asked. No processor keeps a store to itself this long.
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Has glibc give back the free pages in the midst of its heaps, which it never does unasked.
pub(crate) fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointers, and touches only free memory, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Stops the kernel from adding up to 50 µs to the calling thread's timed waits.
pub(crate) fn wake_on_time() {
    let _ = rustix::thread::set_current_timer_slack(NonZero::new(1000));
}

/// Asks for the shortest time slice, which from Linux 6.12 lets the calling thread take a busy core
/// as soon as it wakes. It gains no more CPU by it, and threads that it starts do not inherit it.
pub(crate) fn wake_first() {
    // Hardened services filter this call, and a filter may answer by killing the process.
    // SAFETY: the call takes no pointers.
    if unsafe { libc::prctl(libc::PR_GET_SECCOMP) } != 0 {
        return;
    }
    let size = size_of::<libc::sched_attr>();
    // SAFETY: all zeros are a valid `sched_attr`, and both calls stay within its size.
    unsafe {
        let mut settings: libc::sched_attr = std::mem::zeroed();
        let read = libc::syscall(libc::SYS_sched_getattr, 0, &raw mut settings, size, 0) == 0;
        // The flag would also keep a raised priority from the Ms that this thread starts.
        if read && settings.sched_policy == libc::SCHED_OTHER as u32 && settings.sched_nice >= 0 {
            settings.sched_runtime = 100_000;
            settings.sched_flags = libc::SCHED_FLAG_RESET_ON_FORK as u64;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const settings, 0);
        }
    }
}
