//! The functions that instrumented code calls, and each thread's record of those calls.

use std::backtrace::Backtrace;
use std::cell::Cell;
use std::ffi::c_int;
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::FxHashMap;

pub const WORD: usize = 8;
/// The write to a word at which its code is noted.
const NOTED_WRITE: u64 = 100;

/// ORDERING: Relaxed; the records have locks.
pub static RECORDING: AtomicBool = AtomicBool::new(false);
static RECORDS: Mutex<Vec<&'static Mutex<Record>>> = Mutex::new(Vec::new());

/// What one thread has done.
#[derive(Default)]
pub struct Record {
    pub operations: u64,
    /// By a word's address and the P that was held.
    pub words: FxHashMap<(usize, Option<usize>), Use>,
}

#[derive(Default)]
pub struct Use {
    pub reads: u64,
    pub writes: u64,
    pub writer: Option<Box<Backtrace>>,
}

/// Adds to this thread's record, unless it is the recording that has brought us here.
pub fn record(add: impl FnOnce(&mut Record)) {
    thread_local! {
        static INSIDE: Cell<bool> = const { Cell::new(false) };
        static OWN: &'static Mutex<Record> = {
            let own = Box::leak(Box::default());
            RECORDS.lock().unwrap().push(own);
            own
        };
    }
    if RECORDING.load(Relaxed) && !INSIDE.replace(true) {
        OWN.with(|own| add(&mut own.lock().unwrap()));
        INSIDE.set(false);
    }
}

/// Empties every thread's record.
pub fn take_records() -> Vec<Record> {
    let take = |record: &&Mutex<Record>| std::mem::take(&mut *record.lock().unwrap());
    RECORDS.lock().unwrap().iter().map(take).collect()
}

fn access(address: usize, bytes: usize, writes: bool) {
    record(|record| {
        let proc = gmp_scheduler::current_proc();
        for word in (address / WORD * WORD..address + bytes).step_by(WORD) {
            let used = record.words.entry((word, proc)).or_default();
            used.reads += u64::from(!writes);
            used.writes += u64::from(writes);
            if writes && used.writes == NOTED_WRITE {
                used.writer = Some(Box::new(Backtrace::force_capture()));
            }
        }
    });
}

macro_rules! hooks {
    ($($name:ident($($argument:ident),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: usize),*) $body
    )*};
}

hooks! {
    __asan_init() {}
    __asan_version_mismatch_check_v8() {}
    __asan_handle_no_return() {}
    __asan_load1(at) { access(at, 1, false) }
    __asan_load2(at) { access(at, 2, false) }
    __asan_load4(at) { access(at, 4, false) }
    __asan_load8(at) { access(at, 8, false) }
    __asan_load16(at) { access(at, 16, false) }
    __asan_loadN(at, bytes) { access(at, bytes, false) }
    __asan_store1(at) { access(at, 1, true) }
    __asan_store2(at) { access(at, 2, true) }
    __asan_store4(at) { access(at, 4, true) }
    __asan_store8(at) { access(at, 8, true) }
    __asan_store16(at) { access(at, 16, true) }
    __asan_storeN(at, bytes) { access(at, bytes, true) }
}

// These are called through `black_box`, or the pass would turn the call into one of our own hook.
unsafe extern "C" {
    fn memmove(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8;
    fn memset(to: *mut u8, byte: c_int, bytes: usize) -> *mut u8;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __asan_memmove(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 {
    access(from.addr(), bytes, false);
    access(to.addr(), bytes, true);
    let copy: unsafe extern "C" fn(_, _, _) -> _ = memmove;
    // SAFETY: it is the call that this one has replaced.
    unsafe { black_box(copy)(to, from, bytes) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __asan_memcpy(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8 {
    // SAFETY: a move asks less than a copy.
    unsafe { __asan_memmove(to, from, bytes) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __asan_memset(to: *mut u8, byte: c_int, bytes: usize) -> *mut u8 {
    access(to.addr(), bytes, true);
    let fill: unsafe extern "C" fn(_, _, _) -> _ = memset;
    // SAFETY: it is the call that this one has replaced.
    unsafe { black_box(fill)(to, byte, bytes) }
}
