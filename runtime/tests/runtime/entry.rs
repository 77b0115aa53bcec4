//! `#[gmp::main]`, `#[gmp::test]` and the default runtime.

use std::error::Error;

use gmp::runtime::Handle;

use crate::support::{Gate, in_own_process, watchdog};

#[gmp::test(procs = 3, handoff = false)]
async fn a_test_has_a_runtime_of_its_own() {
    assert_eq!(Handle::current().stats().outside_spawns, 0);
    let procs = gmp::spawn(async { Handle::current().procs() });
    assert_eq!(procs.await.unwrap(), 3);
}

#[gmp::test(flavor = "current_thread")]
async fn a_test_may_use_tokios_options_and_return_a_result() -> Result<(), Box<dyn Error>> {
    assert_eq!(Handle::current().procs(), "1".parse::<usize>()?);
    Ok(())
}

#[gmp::test]
async fn a_test_may_have_inner_attributes_and_an_opaque_error() -> Result<(), impl std::fmt::Debug>
{
    #![expect(unused_variables)]
    let unused = 1;
    "7".parse().map(|seven: u8| assert_eq!(seven, 7))
}

#[gmp::test]
#[should_panic(expected = "from the body")]
async fn a_tests_panic_is_the_tests() {
    panic!("from the body");
}

#[test]
fn main_may_take_arguments_and_coerce_its_result() {
    #[gmp::main(worker_threads = 2)]
    async fn describe(borrowed: &str) -> Box<dyn ToString> {
        let not_send = std::rc::Rc::new(borrowed.len());
        gmp::task::yield_now().await;
        if borrowed.is_empty() {
            return Box::new("nothing");
        }
        Box::new(*not_send + Handle::current().procs())
    }

    assert_eq!(watchdog(|| describe("four").to_string()), "6");
}

#[test]
fn a_stuck_task_is_named_and_does_not_keep_main_from_returning() {
    #[gmp::main(procs = 1)]
    async fn program() {
        let gate = Gate::default();
        let inside = gate.clone();
        let named = gmp::task::Builder::new().name("limpet");
        named.spawn(async move { inside.pass() }).unwrap();
        gate.await_arrivals(1);
    }

    let output = in_own_process(&[], program);
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{errors}");
    assert!(errors.contains("gave up waiting"), "{errors}");
    assert!(
        errors.contains(&format!("\"limpet\" spawned at {}", file!())),
        "{errors}"
    );
}

#[test]
fn plain_threads_share_the_default_runtime() {
    watchdog(|| {
        let task = std::thread::spawn(|| gmp::spawn(async { 6 * 7 }))
            .join()
            .unwrap();
        assert_eq!(gmp::block_on(task).unwrap(), 42);
        assert!(Handle::current().stats().outside_spawns >= 1);
    });
}

#[test]
fn handles_can_be_shared_between_threads() {
    fn shareable<T: Send + Sync + std::fmt::Debug>(_: &T) {}

    let rt = crate::support::plain_runtime(1);
    let task = rt.spawn(std::future::pending::<()>());
    shareable(&(&rt, rt.handle(), &task, task.abort_handle()));
    task.abort();
    let error: Box<dyn Error + Send + Sync> =
        Box::new(watchdog(move || rt.block_on(task).unwrap_err()));
    assert!(error.to_string().ends_with("was cancelled"));
}
