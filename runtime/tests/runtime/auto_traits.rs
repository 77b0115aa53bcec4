//! Which public types may cross threads, move once pinned, and be used after a panic.
//!
//! `rejected.rs` has the bounds of functions, and lifetimes.

use std::cell::Cell;
use std::future::{Pending, Ready};
use std::marker::{PhantomData, PhantomPinned};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::sync::MutexGuard;

use gmp::sync::futures::{RecvFuture, SendFuture};
use gmp::{net, pool, runtime, sync, task, time, window};

/// Asserts that each type has the traits marked `true`, and lacks those marked `false`.
macro_rules! check {
    ($traits:tt for $($type:ty),+ $(,)?) => { $(check!(@each $traits $type);)+ };
    (@each { $($trait:ident: $expected:literal),+ } $type:ty) => {$({
        // The inherent constant is preferred, and exists only where the bound holds.
        struct Probe<T>(PhantomData<T>);
        #[allow(dead_code, reason = "one of the two is chosen")]
        impl<T: $trait> Probe<T> {
            const HOLDS: bool = true;
        }
        #[allow(dead_code, reason = "one of the two is chosen")]
        trait Otherwise {
            const HOLDS: bool = false;
        }
        impl<T> Otherwise for Probe<T> {}
        let holds = Probe::<$type>::HOLDS;
        assert_eq!(holds, $expected, "{}: {}", stringify!($type), stringify!($trait));
    })+};
}

/// Checks every type that holds a `$value` for another thread to take, and never lends it.
macro_rules! check_carriers {
    ($traits:tt of $value:ty) => {
        check!($traits for
            task::JoinHandle<$value>, task::JoinSet<$value>,
            pool::JobHandle<$value>, pool::Scheduled<$value>,
            sync::Sender<$value>, sync::WeakSender<$value>, sync::Receiver<$value>,
            sync::UnboundedSender<$value>, sync::WeakUnboundedSender<$value>,
            sync::mpsc::Receiver<$value>, sync::mpsc::UnboundedReceiver<$value>,
            sync::Permit<'static, $value>, sync::PermitIterator<'static, $value>,
            sync::OwnedPermit<$value>, RecvFuture<'static, $value>,
            sync::TaskGroup<$value, ()>, sync::TaskGroup<(), $value>,
            sync::Spawner<$value, ()>, sync::Spawner<(), $value>,
        );
    };
}

type OnlySend = Cell<u8>;
type OnlySync = MutexGuard<'static, u8>;

#[test]
fn handles_and_channels_cross_threads_exactly_when_their_values_may() {
    check_carriers!({ Send: true, Sync: true } of OnlySend);
    check_carriers!({ Send: false, Sync: false } of OnlySync);
    check!({ Send: true, Sync: true } for pool::Rejected<OnlySend>);
    check!({ Send: false, Sync: false } for pool::Rejected<OnlySync>);
}

#[test]
fn handles_and_channels_pin_nothing_and_outlast_a_panic() {
    check_carriers!({ Unpin: true } of PhantomPinned);
    check!({ UnwindSafe: true, RefUnwindSafe: true } for
        task::JoinHandle<&mut OnlySend>, task::JoinSet<&mut OnlySend>, task::AbortHandle,
        task::JoinError, runtime::Handle, runtime::Runtime,
        sync::Sender<&mut OnlySend>, sync::Receiver<&mut OnlySend>,
    );
}

#[test]
fn wrappers_are_as_thread_safe_as_what_they_hold() {
    macro_rules! check_wrappers {
        ($traits:tt of $value:ty) => {
            check!($traits for
                task::TaskLocalFuture<$value, Pending<()>>, task::TaskLocalFuture<u8, Ready<$value>>,
                time::Timeout<Ready<$value>>, SendFuture<'static, $value>,
                sync::TrySpawnError<$value>, sync::SendTimeoutError<$value>,
            );
        };
    }
    check_wrappers!({ Send: true, Sync: true } of u8);
    check_wrappers!({ Send: true, Sync: false } of OnlySend);
    check_wrappers!({ Send: false } of OnlySync);
}

#[test]
fn a_wrapper_of_a_pinned_future_is_pinned() {
    check!({ Unpin: false } for
        task::TaskLocalFuture<u8, PhantomPinned>, time::Timeout<PhantomPinned>,
    );
    check!({ Unpin: true } for task::TaskLocalFuture<PhantomPinned, Pending<()>>);
}

#[test]
fn an_enter_guard_stays_on_its_thread() {
    check!({ Send: false } for runtime::EnterGuard<'static>);
}

#[test]
fn what_holds_no_value_of_the_users_can_be_shared() {
    check!({ Send: true, Sync: true } for
        runtime::Runtime, runtime::Handle, runtime::Builder,
        task::AbortHandle, task::JoinError, task::LocalKey<Rc<u8>>,
        pool::Pool, pool::Pools, pool::Context, pool::Periodic, pool::JobError,
        sync::WaitGroup, sync::WaitGuard, time::Sleep, time::Interval,
        net::TcpListener, net::TcpStream, net::UdpSocket, gmp::fs::File,
        net::tcp::ReadHalf<'static>, net::tcp::WriteHalf<'static>,
        net::tcp::OwnedReadHalf, net::tcp::OwnedWriteHalf,
        window::Adder, window::RollingCounter, window::RollingMax, window::RateLimiter,
    );
    check!({ Send: true } for pool::PendingJob);
}

#[cfg(unix)]
#[test]
fn an_async_fd_and_its_guards_are_as_thread_safe_as_the_descriptors_owner() {
    use std::os::fd::OwnedFd;

    check!({ Send: true, Sync: true } for
        net::AsyncFd<OwnedFd>,
        net::AsyncFdReadyGuard<'static, OwnedFd>, net::AsyncFdReadyMutGuard<'static, OwnedFd>,
    );
    check!({ Send: false, Sync: false } for
        net::AsyncFd<Rc<OwnedFd>>,
        net::AsyncFdReadyGuard<'static, Rc<OwnedFd>>, net::AsyncFdReadyMutGuard<'static, Rc<OwnedFd>>,
    );
}
