//! Libraries that need a tokio context, unchanged, in each place where code can run.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::routing::get;
use gmp::pool::Pool;
use gmp::runtime::Builder;
use http_body_util::BodyExt;
use tower::ServiceExt;
use tower::timeout::Timeout;
use tower::timeout::error::Elapsed;

use crate::client::{Client, VERSIONS};
use crate::support::{eventually, watchdog};
use crate::{Test, router, start};

const MOMENT: Duration = Duration::from_millis(2);

/// Runs `test` in `block_on`, a task, a task that has lost its P, the task that then has that P,
/// a blocking job, and the job of a pool that was built outside the runtime.
#[track_caller]
pub fn everywhere(test: impl Test) {
    // Polled by an executor that enters nothing, so the context can only be the thread's own.
    let here = move || futures::executor::block_on(test());
    watchdog(move || {
        let pool = Pool::fixed("outside", 1, 1).unwrap();
        for procs in [1, 4] {
            let rt = Builder::new().procs(procs).build().unwrap();
            rt.block_on(test());
            rt.block_on(rt.spawn(test())).unwrap();
            rt.block_on(rt.spawn_blocking(here)).unwrap();
            rt.block_on(async { pool.submit(here).unwrap().await })
                .unwrap();

            let runtime = rt.handle().clone();
            let handed_off = rt.spawn(async move {
                gmp::task::block_in_place(|| {
                    eventually("its P is gone", || runtime.stats().threads.without_proc > 0);
                    here();
                    futures::executor::block_on(gmp::spawn(test())).unwrap();
                });
            });
            rt.block_on(handed_off).unwrap();
        }
    });
}

fn reqwest() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

#[test]
fn reqwest_looks_up_a_name_and_reuses_its_connection() {
    everywhere(async || {
        let url = format!("http://localhost:{}/", start(router()).await.port());
        let client = reqwest();
        for _ in 0..3 {
            let response = client.get(&url).send().await.unwrap();
            assert_eq!(response.text().await.unwrap(), "gmp");
        }
    });
}

#[test]
fn reqwest_times_out() {
    everywhere(async || {
        let address = start(router().route("/never", get(std::future::pending::<()>))).await;
        let request = reqwest().get(format!("http://{address}/never"));
        assert!(
            request
                .timeout(MOMENT)
                .send()
                .await
                .unwrap_err()
                .is_timeout()
        );
    });
}

#[test]
fn towers_timeout_fires() {
    everywhere(async || {
        let never = tower::service_fn(|()| std::future::pending::<Result<(), Infallible>>());
        let error = Timeout::new(never, MOMENT).oneshot(()).await.unwrap_err();
        assert!(error.is::<Elapsed>());
    });
}

#[test]
fn sse_keep_alive_comments_keep_coming() {
    everywhere(async || {
        let events = async || {
            let silence = futures::stream::pending::<Result<Event, Infallible>>();
            Sse::new(silence).keep_alive(KeepAlive::new().interval(MOMENT).text("alive"))
        };
        let address = start(router().route("/events", get(events))).await;
        for version in VERSIONS {
            let mut client = Client::connect(address, version).await;
            let mut body = client.get("/events").await.unwrap().into_body();
            let mut heard = Vec::new();
            while heard.len() < 3 * ": alive\n\n".len() {
                heard.extend(body.frame().await.unwrap().unwrap().into_data().unwrap());
            }
            assert!(heard.starts_with(b": alive\n\n: alive\n\n: alive\n\n"));
        }
    });
}

#[cfg(unix)]
#[test]
fn tokios_child_processes_are_awaited() {
    everywhere(async || {
        let output = tokio::process::Command::new("echo").arg("hello").output();
        assert_eq!(output.await.unwrap().stdout, b"hello\n");
    });
}
