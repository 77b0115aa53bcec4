//! A service's pools, by name.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::{Info, PendingJob, Pool, Stats, wait};

/// A name does not pick out exactly one pool. The message lists the names that do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    /// No pool has the name.
    #[error("there is no pool named {name:?}; the pools are {known:?}")]
    Unknown {
        /// The name asked for.
        name: String,
        /// The names in the registry.
        known: Vec<String>,
    },
    /// Another pool has the name already.
    #[error("there is already a pool named {name:?}; the pools are {known:?}")]
    Duplicate {
        /// The name that is taken.
        name: String,
        /// The names in the registry.
        known: Vec<String>,
    },
}

/// A service's pools by name, reported on and shut down together.
///
/// ```
/// use gmp::pool::{Pool, Pools};
/// use std::time::Duration;
///
/// let pools = Pools::from_pools([Pool::fixed("write", 4, 200)?, Pool::direct("same")])?;
/// assert_eq!(pools.get("write")?.submit(|| 7)?.wait()?, 7);
/// assert!(pools.terminate(Duration::from_secs(30)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Pools(BTreeMap<String, Pool>);

impl Pools {
    /// A registry with no pools.
    pub fn new() -> Self {
        Self::default()
    }

    /// A registry of these pools, whose names must differ.
    pub fn from_pools(pools: impl IntoIterator<Item = Pool>) -> Result<Self, NameError> {
        let mut registry = Self::new();
        pools.into_iter().try_for_each(|it| registry.add(it))?;
        Ok(registry)
    }

    /// Adds a pool under its name, which must be free.
    pub fn add(&mut self, pool: Pool) -> Result<(), NameError> {
        let name = pool.name().to_owned();
        if self.0.contains_key(&name) {
            let known = self.known();
            return Err(NameError::Duplicate { name, known });
        }
        self.0.insert(name, pool);
        Ok(())
    }

    /// The pool with this name.
    pub fn get(&self, name: &str) -> Result<&Pool, NameError> {
        self.0.get(name).ok_or_else(|| NameError::Unknown {
            name: name.to_owned(),
            known: self.known(),
        })
    }

    /// Every pool, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Pool> {
        self.0.values()
    }

    /// The settings of each pool that is not direct, by name.
    pub fn info(&self) -> Vec<Info> {
        self.threaded().map(Pool::info).collect()
    }

    /// The statistics of each pool that is not direct.
    pub fn stats(&self) -> BTreeMap<&str, Stats> {
        let pools = self.threaded();
        pools.map(|pool| (pool.name(), pool.stats())).collect()
    }

    /// Calls [`Pool::shutdown`] on each pool.
    pub fn shutdown(&self) {
        self.iter().for_each(Pool::shutdown);
    }

    /// Calls [`Pool::shutdown_now`] on each pool, and hands back all their queued jobs.
    pub fn shutdown_now(&self) -> Vec<PendingJob> {
        self.iter().flat_map(Pool::shutdown_now).collect()
    }

    /// Blocks until every pool has terminated. Returns false if `timeout`, which is for all of them
    /// together, passes first.
    pub fn await_termination(&self, timeout: Duration) -> bool {
        self.await_end(wait::deadline(timeout))
    }

    /// Shuts every pool down and waits, all within `timeout`. Jobs that are still queued when half
    /// of it has passed are dropped, which leaves the other half to those that are running.
    /// Returns whether every pool terminated.
    pub fn terminate(&self, timeout: Duration) -> bool {
        let deadline = wait::deadline(timeout);
        self.shutdown();
        self.await_termination(timeout / 2) || {
            drop(self.shutdown_now());
            self.await_end(deadline)
        }
    }

    fn await_end(&self, deadline: Option<Instant>) -> bool {
        let mut pools = self.threaded();
        pools.all(|pool| pool.shared().await_end(deadline))
    }

    fn threaded(&self) -> impl Iterator<Item = &Pool> {
        self.iter().filter(|pool| !pool.shared().config.direct)
    }

    fn known(&self) -> Vec<String> {
        self.0.keys().cloned().collect()
    }
}
