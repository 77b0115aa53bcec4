//! Programs that must not compile. They are doctests of the library: `cargo test --doc rejected`.
//!
//! rustdoc is content with any error at all, and the text of one changes between compilers. So each
//! program has three parts: a setting, an offence and a use. It must compile without the offence,
//! and without the use. Only the two together can then be the reason that it fails.

macro_rules! doctest {
    ($name:ident, $attribute:literal, $({ $($part:tt)* })*) => {
        #[doc = concat!(
            "```", $attribute, "\n",
            "use gmp::{net, pool, runtime, sync, task};\n",
            "use std::{cell::Cell, rc::Rc, time::Duration};\n",
            "async fn case(rt: runtime::Runtime, pool: pool::Pool, time: Duration) {\n",
            $(stringify!($($part)*), "\n",)*
            "}\n```",
        )]
        mod $name {}
    };
}

/// Tries every offence with every use.
macro_rules! rejected {
    ($(mod $group:ident { setting $setting:tt offences $offences:tt uses $uses:tt })*) => {$(
        mod $group {
            rejected!(@offences harmless, "no_run", $setting $offences {});
            rejected!(@uses $setting $offences $uses);
        }
    )*};
    (@uses $setting:tt $offences:tt { $($name:ident $use:tt)* }) => {$(
        mod $name {
            doctest!(accepts, "no_run", $setting $use);
            rejected!(@offences rejects, "compile_fail", $setting $offences $use);
        }
    )*};
    (@offences $module:ident, $attribute:literal, $setting:tt { $($name:ident $offence:tt)* } $use:tt) => {
        mod $module {
            $(doctest!($name, $attribute, $setting $offence $use);)*
        }
    };
}

rejected! {
    mod work {
        setting { let (value, output) = (&0, || ()); }
        offences {
            a_capture_that_is_not_send { let value = Rc::new(0); }
            a_borrow { let local = 0; let value = &local; }
            an_output_that_is_not_send { let output = || Rc::new(0); }
        }
        uses {
            spawn { gmp::spawn(async move { drop(value); output() }); }
            handle_spawn { rt.handle().spawn(async move { drop(value); output() }); }
            runtime_spawn { rt.spawn(async move { drop(value); output() }); }
            builder_spawn { task::Builder::new().spawn(async move { drop(value); output() }); }
            builder_spawn_on {
                task::Builder::new().spawn_on(async move { drop(value); output() }, rt.handle());
            }
            spawn_blocking { task::spawn_blocking(move || { drop(value); output() }); }
            handle_spawn_blocking { rt.handle().spawn_blocking(move || { drop(value); output() }); }
            runtime_spawn_blocking { rt.spawn_blocking(move || { drop(value); output() }); }
            join_set_spawn { task::JoinSet::new().spawn(async move { drop(value); output() }); }
            join_set_spawn_blocking {
                task::JoinSet::new().spawn_blocking(move || { drop(value); output() });
            }
            wait_group_spawn { sync::WaitGroup::new().spawn(async move { drop(value); output() }); }
            task_group_spawn {
                sync::TaskGroup::new().spawn(async move { drop(value); Ok::<_, ()>(output()) });
            }
            pool_submit { pool.submit(move || { drop(value); output() }); }
            pool_schedule { pool.schedule(time, move || { drop(value); output() }); }
        }
    }

    // Their outputs are fixed, or bound by the same types as above.
    mod more_work {
        setting { let value = &0; }
        offences {
            a_capture_that_is_not_send { let value = Rc::new(0); }
            a_borrow { let local = 0; let value = &local; }
        }
        uses {
            join_set_spawn_on { task::JoinSet::new().spawn_on(async move { *value }, rt.handle()); }
            join_set_spawn_blocking_on {
                task::JoinSet::new().spawn_blocking_on(move || *value, rt.handle());
            }
            join_set_extend { task::JoinSet::new().extend([async move { *value }]); }
            join_set_from_iter { task::JoinSet::from_iter([async move { *value }]); }
            task_group_spawn_graceful {
                sync::TaskGroup::<(), _>::new().spawn_graceful(async move { Err(*value) });
            }
            task_group_try_spawn {
                sync::TaskGroup::<(), _>::new().try_spawn(async move { Err(*value) });
            }
            spawner_spawn {
                sync::TaskGroup::<(), _>::new().spawner().spawn(async move { Err(*value) });
            }
            pool_submit_forced { pool.submit_forced(move || *value); }
            pool_submit_when_free { pool.submit_when_free(move || *value); }
            pool_blocking_submit { pool.blocking_submit(move || *value); }
            pool_fixed_delay { pool.schedule_with_fixed_delay(time, time, move || drop(*value)); }
            pool_fixed_rate { pool.schedule_at_fixed_rate(time, time, move || drop(*value)); }
        }
    }

    mod shared_between_threads {
        setting { let value = 0; }
        offences { a_value_that_is_not_sync { let value = Cell::new(0); } }
        uses {
            runtime_hook { runtime::Builder::new().on_thread_start(move || drop(&value)); }
            stall_hook { runtime::Builder::new().on_stall(move |_| drop(&value)); }
            pool_hook { pool::Pool::builder("").before_job(move || drop(&value)); }
            pool_policy { pool::WhenFull::custom(move |_, _| drop(&value)); }
            pool_context { pool::Context::new().with_value(value); }
        }
    }

    // A sender that was covariant would let a receiver read what is gone.
    mod lasting_values {
        setting { let value = &0; }
        offences { a_borrow { let local = 0; let value = &local; } }
        uses {
            sender { sync::channel::<&'static i32>(1).0.try_send(value); }
            unbounded_sender { sync::unbounded::<&'static i32>().0.send(value); }
            owned_permit {
                sync::channel::<&'static i32>(1).0.try_reserve_owned().unwrap().send(value);
            }
            task_local { gmp::task_local!(static KEY: &'static i32); KEY.sync_scope(value, || ()); }
        }
    }

    mod lent_values {
        setting { let read = i32::clone; }
        offences { a_reference_that_escapes { let read = std::convert::identity::<&i32>; } }
        uses { task_local { gmp::task_local!(static KEY: i32); KEY.with(|value| read(value)); } }
    }
}

/// A guard cannot be used once its owner is gone.
macro_rules! guards {
    ($($name:ident: $owner:expr => $($guard:ident($($argument:expr)?)).+;)*) => {
        rejected! {$(
            mod $name {
                setting {
                    let mut owner = $owner;
                    // Its destructor would be a use too.
                    let guard = std::mem::ManuallyDrop::new(owner$(.$guard($($argument)?))+);
                }
                offences { a_dropped_owner { drop(owner); } }
                uses { guard { let _used = guard; } }
            }
        )*}
    };
}

guards! {
    runtime_enter: rt => enter();
    handle_enter: runtime::Handle::current() => enter();
    send_future: sync::channel(1).0 => send(0);
    recv_future: sync::channel::<()>(1).1 => recv();
    permit: sync::channel::<()>(1).0 => try_reserve().unwrap();
    permits: sync::channel::<()>(1).0 => try_reserve_many(1).unwrap();
    stream_halves: net::TcpStream::connect("").await.unwrap() => split();
}

#[cfg(unix)]
guards! {
    ready_guard: net::AsyncFd::new(std::io::stdin()).unwrap() => readable();
}
