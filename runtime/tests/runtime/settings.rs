//! The builder and the environment.

use std::io::ErrorKind;

use gmp::runtime::{Builder, Handle, Runtime};

use crate::support::{in_own_process, watchdog};

/// What a process prints about its runtimes when `GMP_MAXPROCS` is `value`.
fn with_maxprocs(value: &str) -> (String, String) {
    let output = in_own_process(&[("GMP_MAXPROCS", value)], || {
        let set = Builder::new().procs(7).build().unwrap();
        println!("builder={}", set.handle().procs());
        match Runtime::new() {
            Ok(rt) => println!("new={};", rt.handle().procs()),
            Err(error) => println!("new: {error}"),
        }
        println!("default={};", Handle::current().procs());
    });
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(output.stdout), text(output.stderr))
}

#[test]
fn gmp_maxprocs_works_as_people_type_it() {
    let cores = std::thread::available_parallelism().unwrap().get();
    for (value, procs) in [
        (" 4 ", 4),
        ("3\r", 3),
        ("+2", 2),
        ("01", 1),
        ("", cores),
        (" ", cores),
    ] {
        let (out, _) = with_maxprocs(value);
        let expected = format!("builder=7\nnew={procs};\ndefault={procs};");
        assert!(out.contains(&expected), "{value:?}: {out}");
    }
}

#[test]
fn a_bad_gmp_maxprocs_is_named_with_its_value_and_the_range() {
    for value in ["0", "-1", "four", "1.5", "99999", "1025", "4 4"] {
        let (out, panic) = with_maxprocs(value);
        let error = format!("GMP_MAXPROCS is {value:?}, but must be a whole number from 1 to 1024");
        assert!(out.contains(&format!("builder=7\nnew: {error}")), "{out}");
        assert!(panic.contains(&error), "{panic}");
    }
}

#[test]
fn a_bad_number_of_ps_is_an_error_that_names_the_setting() {
    let rt = Builder::new().procs(1).build().unwrap();
    for procs in [0, 1025] {
        let error = Builder::new().procs(procs).build().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(
            error
                .to_string()
                .starts_with(&format!("Builder::procs is {procs},"))
        );
        let error = rt.handle().set_procs(procs).unwrap_err();
        assert!(error.to_string().starts_with("Handle::set_procs is"));
    }
    assert_eq!(rt.handle().procs(), 1);
}

#[test]
fn the_most_ps_work() {
    watchdog(|| {
        let rt = Builder::new()
            .procs(1024)
            .thread_stack_size(256 << 10)
            .build()
            .unwrap();
        let tasks: Vec<_> = (0..2000).map(|n| rt.spawn(async move { n })).collect();
        assert!(
            tasks
                .into_iter()
                .map(|task| rt.block_on(task).unwrap())
                .eq(0..2000)
        );
    });
}

#[test]
fn a_thread_that_cannot_start_is_an_error() {
    let error = watchdog(|| {
        Builder::new()
            .thread_stack_size(1 << 60)
            .build()
            .unwrap_err()
    });
    assert!(
        error.to_string().contains("could not start a thread"),
        "{error}"
    );
}

#[test]
fn threads_get_their_name_and_stack_despite_hooks_that_panic() {
    let name = watchdog(|| {
        let rt = (Builder::new().procs(1).thread_name("nul\0 \"é\"\n"))
            .thread_stack_size(32 << 20)
            .on_thread_start(|| std::panic::resume_unwind(Box::new(())))
            .on_thread_stop(|| std::panic::resume_unwind(Box::new(())))
            .build()
            .unwrap();
        let task = rt.spawn(async {
            std::hint::black_box(&[std::hint::black_box(1u8); 4 << 20]);
            std::thread::current().name().map(String::from)
        });
        rt.block_on(task).unwrap()
    });
    assert_eq!(name.unwrap(), "nul\u{FFFD} \"é\"\n");
}

#[cfg(target_os = "linux")]
#[test]
fn pinning_holds_for_a_p_and_for_no_other_thread() {
    use crate::support::Gate;

    fn cores() -> Vec<usize> {
        let ids = core_affinity::get_core_ids().unwrap();
        ids.into_iter().map(|core| core.id).collect()
    }

    watchdog(|| {
        let all = cores();
        let mut builder = Builder::new();
        let rt = (builder.procs(2).pin_to_cores(true).handoff(false))
            .build()
            .unwrap();
        let gate = Gate::default();
        let tasks = [gate.clone(), gate.clone()].map(|gate| {
            rt.spawn(async move {
                let pinned = cores();
                gate.pass();
                pinned
            })
        });
        gate.await_arrivals(2);
        gate.open();
        let mut pinned = tasks.map(|task| rt.block_on(task).unwrap());
        pinned.sort();
        assert_eq!(pinned, [[all[0]], [all[1 % all.len()]]]);

        let free = rt.spawn(async {
            let nested = Runtime::new().unwrap();
            let in_new_thread = futures::executor::block_on(nested.spawn(async { cores() }));
            let without_p = gmp::task::block_in_place(cores);
            (nested.handle().procs(), in_new_thread.unwrap(), without_p)
        });
        let default_procs = Runtime::new().unwrap().handle().procs();
        assert_eq!(
            rt.block_on(free).unwrap(),
            (default_procs, all.clone(), all)
        );
    });
}
