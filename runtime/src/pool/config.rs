//! A pool's settings, their defaults and their checks.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::engine::{Growth, Limits};
use super::error::{ConfigError, JobError, Panic};
use super::{AutoQueue, Kind, WhenFull};

/// Elasticsearch's usual bound. Unlike Java's, the default must not turn overload into memory.
const DEFAULT_CAPACITY: usize = 1000;
const DEFAULT_KEEP_ALIVE: Duration = Duration::from_secs(60);

type Hook = Arc<dyn Fn() + Send + Sync>;
type AfterJob = Arc<dyn Fn(Option<&Panic>) + Send + Sync>;
type OnFailure = Arc<dyn Fn(&JobError) + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct Hooks {
    pub(super) thread_start: Option<Hook>,
    pub(super) thread_stop: Option<Hook>,
    pub(super) before_job: Option<Hook>,
    pub(super) after_job: Option<AfterJob>,
    pub(super) terminated: Option<Hook>,
    pub(super) scheduled_failure: Option<OnFailure>,
}

#[derive(Clone)]
pub(super) struct Config {
    pub(super) name: Arc<str>,
    /// As they were at the start. The engine has the current ones.
    pub(super) limits: Limits,
    pub(super) direct: bool,
    /// The jobs are `spawn_blocking`'s, which know nothing of [`turn`](super::turn).
    pub(super) runs_bare_jobs: bool,
    pub(super) when_full: WhenFull,
    pub(super) auto_queue: Option<AutoQueue>,
    pub(super) thread_name: Option<String>,
    pub(super) stack_size: Option<usize>,
    pub(super) hooks: Hooks,
    pub(super) stats_window: (Duration, usize),
    pub(super) max_catch_up: u32,
}

impl Config {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            limits: Limits {
                core: 1,
                max: 1,
                capacity: DEFAULT_CAPACITY,
                keep_alive: DEFAULT_KEEP_ALIVE,
                core_times_out: false,
                growth: Growth::AfterQueue,
            },
            direct: false,
            runs_bare_jobs: false,
            when_full: WhenFull::default(),
            auto_queue: None,
            thread_name: None,
            stack_size: None,
            hooks: Hooks::default(),
            stats_window: (Duration::from_secs(10), 10),
            max_catch_up: 10,
        }
    }

    pub(super) fn kind(&self, limits: Limits) -> Kind {
        match limits.growth {
            _ if self.direct => Kind::Direct,
            _ if self.auto_queue.is_some() => Kind::AutoQueue,
            Growth::BeforeQueue | Growth::OneByOne => Kind::Scaling,
            Growth::AfterQueue if limits.core == limits.max => Kind::Fixed,
            Growth::AfterQueue => Kind::Standard,
        }
    }

    /// The name of the pool's thread with this number.
    pub(super) fn name_thread(&self, number: u64) -> String {
        match &self.thread_name {
            Some(pattern) => pattern.replace("{n}", &number.to_string()),
            None => format!("{}-{number}", self.name),
        }
    }

    /// Checks these settings, with `limits` in place of their own.
    pub(super) fn check(&self, limits: Limits) -> Result<Limits, ConfigError> {
        let require = |holds: bool, setting, problem: fmt::Arguments<'_>| match holds {
            true => Ok(()),
            false => Err(ConfigError::new(&self.name, setting, problem)),
        };
        let Limits { core, max, .. } = limits;
        let at_least_one = format_args!("must be at least 1");
        require(max > 0 || self.direct, "max_threads", at_least_one)?;
        require(
            core <= max,
            "core_threads",
            format_args!("is {core}, which is above the maximum of {max} threads"),
        )?;
        require(
            !(limits.core_times_out && limits.keep_alive.is_zero()),
            "keep_alive",
            format_args!("must be longer than zero for core threads to time out"),
        )?;
        if let Some(queue) = self.auto_queue {
            let (bound, min, max) = (limits.capacity, queue.min, queue.max);
            require(
                min <= max,
                "auto_queue.min",
                format_args!("is {min}, which is above the highest bound of {max}"),
            )?;
            require(
                (min..=max).contains(&bound),
                "auto_queue.initial",
                format_args!("is {bound}, which is outside the bounds of {min} to {max}"),
            )?;
            require(queue.frame > 0, "auto_queue.frame", at_least_one)?;
            require(
                !queue.target_response_time.is_zero(),
                "auto_queue.target_response_time",
                format_args!("must be longer than zero"),
            )?;
        }
        Ok(limits)
    }
}
