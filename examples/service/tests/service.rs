//! The service as a process, spoken to over loopback.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

#[path = "../../../runtime/tests/support/waiting.rs"]
#[allow(dead_code, reason = "a socket's time-out stands in for the watchdog")]
mod waiting;

const PROGRAM: &str = env!("CARGO_BIN_EXE_gmp-service");

struct Service {
    process: Child,
    output: BufReader<ChildStdout>,
    address: String,
}

impl Service {
    fn start(options: &[&str]) -> Self {
        let mut command = Command::new(PROGRAM);
        command.args(["--listen", "127.0.0.1:0"]).args(options);
        command.env("GMP_MAXPROCS", "1");
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let address = String::new();
        let mut service = Self {
            process,
            output,
            address,
        };
        service.address = service.next_line().replace("listening on http://", "");
        service
    }

    fn next_line(&mut self) -> String {
        (&mut self.output).lines().next().unwrap().unwrap()
    }

    /// Sends a request's headers.
    fn begin(&self, request: &str, length: usize, more: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(waiting::HANG)).unwrap();
        let head = format!(
            "{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{more}\
             Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
        );
        stream.write_all(head.as_bytes()).unwrap();
        stream
    }

    fn send(&self, request: &str, body: &str) -> TcpStream {
        let mut stream = self.begin(request, body.len(), "");
        stream.write_all(body.as_bytes()).unwrap();
        stream
    }

    fn ask(&self, request: &str, body: &str) -> Answer {
        answer(self.send(request, body))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

struct Answer {
    status: u16,
    head: String,
    body: Value,
}

fn answer(stream: TcpStream) -> Answer {
    let text = std::io::read_to_string(stream).unwrap();
    let (head, body) = text.split_once("\r\n\r\n").unwrap();
    Answer {
        status: head.split(' ').nth(1).unwrap().parse().unwrap(),
        head: head.into(),
        body: serde_json::from_str(body).unwrap(),
    }
}

fn credentials(name: &str, password: &str) -> String {
    json!({ "name": name, "password": password }).to_string()
}

#[test]
fn a_user_registers_once_and_logs_in_with_the_right_password() {
    let service = Service::start(&[]);
    let (name, password) = ("o'hara\"; --", "correct horse");
    let (right, user) = (
        credentials(name, password),
        json!({ "id": 1, "name": name }),
    );
    let status = |request, body: &str| service.ask(request, body).status;

    assert_eq!(status("POST /login", &right), 401);
    assert_eq!(service.ask("POST /users", &right).body, user);
    assert_eq!(status("POST /users", &right), 409);
    assert_eq!(service.ask("POST /login", &right).body, user);
    assert_eq!(
        status("POST /login", &credentials(name, "wrong horse")),
        401
    );
    assert_eq!(service.ask("GET /users/o'hara%22;%20--", "").body, user);
    assert_eq!(status("GET /users/nobody", ""), 404);

    assert_eq!(status("POST /users", &credentials(" ", password)), 422);
    assert_eq!(status("POST /users", &credentials("ada", "short")), 422);
    assert_eq!(status("POST /users", "{"), 400);
}

#[test]
fn a_full_pool_answers_503() {
    let service = Service::start(&["--hash-threads=1", "--hash-queue=1"]);
    let register = |n| service.send("POST /users", &credentials(&format!("u{n}"), "password"));
    let answers = Vec::from_iter((0..100).map(register))
        .into_iter()
        .map(answer);
    let (refused, created): (Vec<_>, Vec<_>) = answers.partition(|it| it.status == 503);

    assert!(created.len() >= 2 && created.iter().all(|it| it.status == 201));
    assert!(refused[0].head.contains("retry-after: 1"));
    assert_eq!(
        service.ask("GET /stats", "").body["hashes"]["rejected"],
        refused.len()
    );
}

#[test]
fn requests_beyond_the_rate_get_429_with_retry_after() {
    let service = Service::start(&["--rate=2"]);
    let mut answers = (0..1000).map(|_| service.ask("GET /users/nobody", ""));
    assert!(answers.by_ref().take(2).all(|it| it.status == 404));
    let refused = answers.find(|it| it.status == 429).unwrap();
    assert!(refused.head.contains("retry-after: "), "{}", refused.head);
    assert_eq!(service.ask("GET /stats", "").status, 200);
}

#[test]
fn a_query_that_blocks_the_only_p_holds_up_no_other_request() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("users.db");
    let service = Service::start(&["--database", path.to_str().unwrap()]);
    let handoffs = || service.ask("GET /stats", "").body["runtime"]["handoffs"].as_u64();

    let other = rusqlite::Connection::open(&path).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let blocked = service.send("GET /users/ada", "");
    waiting::eventually("its P is handed off", || handoffs() > Some(0));
    other
        .execute_batch("INSERT INTO users VALUES (7, 'ada', ''); COMMIT")
        .unwrap();
    assert_eq!(answer(blocked).body["id"], 7);
}

#[test]
fn sigterm_finishes_the_request_in_flight_and_keeps_its_user() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("users.db");
    let options = ["--database", path.to_str().unwrap()];
    let mut service = Service::start(&options);

    let body = credentials("ada", "correct horse");
    let mut request = service.begin("POST /users", body.len(), "Expect: 100-continue\r\n");
    let mut go_on = *b"HTTP/1.1 100 Continue\r\n\r\n";
    request.read_exact(&mut go_on).unwrap();
    kill_process(Pid::from_child(&service.process), Signal::TERM).unwrap();
    assert_eq!(service.next_line(), "finishing the requests in flight");
    request.write_all(body.as_bytes()).unwrap();
    assert_eq!(answer(request).status, 201);
    assert!(service.process.wait().unwrap().success());

    assert_eq!(
        Service::start(&options).ask("POST /login", &body).status,
        200
    );
}

#[test]
fn a_bad_option_is_named() {
    for (option, named) in [
        ("--rate=fast", "--rate"),
        ("--rate=0", "--rate"),
        ("--nope", "--nope"),
    ] {
        let output = Command::new(PROGRAM)
            .args(["--listen=127.0.0.1:0", option])
            .output()
            .unwrap();
        assert!(!output.status.success());
        assert!(String::from_utf8_lossy(&output.stderr).contains(named));
    }
}

#[test]
fn the_metrics_page_has_the_runtime_and_the_pool() {
    let service = Service::start(&[]);
    service.ask("POST /users", &credentials("ada", "correct horse"));
    let page = std::io::read_to_string(service.send("GET /metrics", "")).unwrap();
    for line in [
        "gmp_procs 1",
        "# TYPE gmp_wake_delay_seconds histogram",
        r#"gmp_pool_jobs_completed_total{pool="hash"} 1"#,
    ] {
        assert!(page.lines().any(|it| it == line), "no {line} in\n{page}");
    }
}
