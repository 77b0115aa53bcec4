//! What the scheduler shows of itself: [`events`] for traces, [`sampling`] for histograms and a
//! [`snapshot`] for dumps. None of it knows a format.
//!
//! An ordinary poll has no branch for any of this. It rides on three that are there anyway:
//!
//! | Existing branch | Also serves to |
//! |---|---|
//! | The lease's nudge | Move the M to a second copy of its loop, in which polls are *watched* |
//! | The route of a wake | Stamp the task with the time |
//! | `NOTIFIED` at the start of a turn | Read that stamp |

mod events;
mod sampling;
mod snapshot;
mod watch;

pub use events::{Event, EventKind};
pub use sampling::Measure;
pub(crate) use sampling::{Pace, Stamp, Weight, sample_wake};
pub use snapshot::{Doing, MachineSnapshot};
pub(crate) use watch::Watcher;
