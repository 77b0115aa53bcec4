//! A task or a thread that plays scenes one after another.

use std::sync::Arc;
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::ledger::TOTALS;
use crate::round::Stage;
use crate::{plan, plant, scenes};

/// Why a scene stopped early. Only a shutdown or a refusal by the system excuses that.
pub type Cut = Box<dyn std::error::Error + Send + Sync>;

/// How many operations a scene made.
pub type Outcome = Result<usize, Cut>;

pub struct Actor {
    rng: SmallRng,
    pub stage: Arc<Stage>,
    /// How many `block_on` calls of other scenes this is inside.
    pub depth: usize,
}

impl Actor {
    pub fn new(stage: Arc<Stage>) -> Self {
        let rng = SmallRng::seed_from_u64(!stage.plan.seed);
        let depth = 0;
        Self { rng, stage, depth }
    }

    /// An actor with choices of its own, which the order of threads cannot change.
    pub fn fork(&mut self) -> Self {
        Self {
            rng: SmallRng::from_rng(&mut self.rng),
            stage: self.stage.clone(),
            depth: self.depth,
        }
    }

    pub async fn act(mut self) {
        let stage = self.stage.clone();
        if let Some(check) = stage.plan.plant
            && let Err(cut) = plant::plant(check, &mut self).await
        {
            stage.excuse(&cut);
        }
        for _ in 0..stage.plan.scenes {
            match scenes::any(self.fork()).await {
                Ok(operations) => TOTALS.operations.add(operations as u64),
                Err(cut) => stage.excuse(&cut),
            }
            stage.scenes_played.add(1);
            if stage.is_closing() {
                break;
            }
        }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.rng.random_range(0..bound)
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        plan::pick(&mut self.rng, choices)
    }

    /// From 1 to `most`, with each order of magnitude about as likely.
    pub fn size(&mut self, most: usize) -> usize {
        let halvings = self.below(most.ilog2() as usize + 1);
        1 + self.below(most >> halvings)
    }

    /// Up to 4 ms, which is past the time at which a stuck task loses its P.
    pub fn moment(&mut self) -> Duration {
        Duration::from_micros(self.size(4096) as u64 - 1)
    }

    /// Gives way to other tasks, or not.
    pub async fn dawdle(&mut self) {
        for _ in 0..self.pick(&[0, 0, 1, 3]) {
            gmp::task::yield_now().await;
        }
    }
}
