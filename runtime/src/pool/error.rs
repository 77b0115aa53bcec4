//! What can go wrong with a pool's settings, a submission or a job.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use super::engine::Refusal;

/// A pool's settings are impossible.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("pool {pool:?}: `{setting}` {problem}")]
pub struct ConfigError {
    pool: String,
    setting: String,
    problem: String,
}

impl ConfigError {
    pub(super) fn new(pool: &str, setting: &str, problem: impl fmt::Display) -> Self {
        Self {
            pool: pool.to_owned(),
            setting: setting.to_owned(),
            problem: problem.to_string(),
        }
    }

    /// The name of the pool.
    pub fn pool(&self) -> &str {
        &self.pool
    }

    /// The setting at fault, such as `core_threads`.
    pub fn setting(&self) -> &str {
        &self.setting
    }

    /// What is wrong with it, as the rest of a sentence that begins with its name.
    pub fn problem(&self) -> &str {
        &self.problem
    }
}

/// Why a pool refused a job.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RejectReason {
    /// Every thread is busy, no more may start, and the queue is at its bound.
    #[error("is full")]
    Full,
    /// The pool has been shut down.
    #[error("is shut down")]
    ShutDown,
    /// The pool has no thread, and the system refused to start one. The next job tries again.
    #[error("could not start a thread: {0}")]
    NoThread(Arc<io::Error>),
}

impl From<Refusal> for RejectReason {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Full => Self::Full,
            Refusal::ShutDown => Self::ShutDown,
            Refusal::NoThread(error) => Self::NoThread(Arc::new(error)),
        }
    }
}

/// A pool refused a job. This says why, and holds the closure.
///
/// It is an [`Error`](std::error::Error), `Send` and `Sync` whatever the closure, so `?` works.
pub struct Rejected<F = ()> {
    pool: Arc<str>,
    reason: RejectReason,
    /// Never locked: the mutex makes the error `Sync`.
    work: Mutex<F>,
}

impl<F> Rejected<F> {
    pub(super) fn new(pool: &Arc<str>, reason: impl Into<RejectReason>, work: F) -> Self {
        Self {
            pool: Arc::clone(pool),
            reason: reason.into(),
            work: Mutex::new(work),
        }
    }

    /// The name of the pool.
    pub fn pool(&self) -> &str {
        &self.pool
    }

    /// Why the job was refused.
    pub fn reason(&self) -> &RejectReason {
        &self.reason
    }

    /// Whether the pool was full, so that the job may be accepted later.
    pub fn is_full(&self) -> bool {
        matches!(self.reason, RejectReason::Full)
    }

    /// Whether the pool is shut down.
    pub fn is_shutdown(&self) -> bool {
        matches!(self.reason, RejectReason::ShutDown)
    }

    /// Gives the closure back.
    pub fn into_inner(self) -> F {
        self.split().1
    }

    /// Parts the closure from the error, whose type can then be named.
    pub fn split(self) -> (Rejected, F) {
        let work = self.work.into_inner();
        let work = work.unwrap_or_else(PoisonError::into_inner);
        (Rejected::new(&self.pool, self.reason, ()), work)
    }
}

impl<F> fmt::Display for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job rejected: pool {:?} {}", self.pool, self.reason)
    }
}

impl<F> fmt::Debug for Rejected<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rejected")
            .field("pool", &self.pool)
            .field("reason", &self.reason)
            .finish_non_exhaustive()
    }
}

impl<F> std::error::Error for Rejected<F> {}

/// Why a job gave no value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// It panicked, or the pool's [`before_job`](super::Builder::before_job) hook did.
    #[error("the job {0}")]
    Panicked(Panic),
    /// It was cancelled through its handle.
    #[error("the job was cancelled")]
    Cancelled,
    /// The pool was full, and its [`WhenFull`](super::WhenFull) policy dropped it.
    #[error("the job was discarded because its pool was full")]
    Discarded,
    /// It was dropped by [`shutdown_now`](super::Pool::shutdown_now). Or it was scheduled, and
    /// its pool or the runtime that timed it was shut down first.
    #[error("the job was dropped at shutdown")]
    ShutDown,
    /// It was scheduled, and the pool refused it when it fell due.
    #[error(transparent)]
    Rejected(Box<Rejected>),
}

impl JobError {
    /// Whether the job panicked. In every other case it never began.
    pub fn is_panic(&self) -> bool {
        matches!(self, Self::Panicked(_))
    }

    /// Whether the job was cancelled through its handle.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Cancelled)
    }

    /// The panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Panics
    /// If the job did not panic.
    #[track_caller]
    pub fn into_panic(self) -> Box<dyn Any + Send> {
        self.try_into_panic().expect("the job did not panic")
    }

    /// The panic's payload, or this error back if the job did not panic.
    pub fn try_into_panic(self) -> Result<Box<dyn Any + Send>, Self> {
        match self {
            Self::Panicked(panic) => Ok(panic.into_payload()),
            other => Err(other),
        }
    }
}

impl From<JobError> for io::Error {
    fn from(error: JobError) -> Self {
        Self::other(error)
    }
}

/// A panic caught from a job.
pub struct Panic(Box<Caught>);

struct Caught {
    message: Option<String>,
    /// Never locked: the mutex makes the error `Sync`.
    payload: Mutex<Box<dyn Any + Send>>,
}

impl Panic {
    #[cold]
    pub(super) fn new(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
        let message = literal.or_else(|| payload.downcast_ref().cloned());
        let payload = Mutex::new(payload);
        Self(Box::new(Caught { message, payload }))
    }

    /// The message, if the payload is text, as that of `panic!` is.
    pub fn message(&self) -> Option<&str> {
        self.0.message.as_deref()
    }

    /// The payload, for [`std::panic::resume_unwind`].
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        let payload = self.0.payload.into_inner();
        payload.unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message() {
            Some(message) => write!(f, "panicked with message {message:?}"),
            None => f.write_str("panicked"),
        }
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Panic").field(&self.message()).finish()
    }
}
