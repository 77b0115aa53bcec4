//! Ctrl-C from a Windows console.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use super::listeners::Listeners;
use crate::sync::Receiver;

pub(super) fn subscribe() -> io::Result<Receiver<()>> {
    static PRESSES: Mutex<Option<Arc<Listeners>>> = Mutex::new(None);

    let mut presses = PRESSES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(listeners) = &*presses {
        return Ok(listeners.subscribe());
    }
    let listeners = Arc::new(Listeners::default());
    let (receiver, relayed) = (listeners.subscribe(), Arc::clone(&listeners));
    ctrlc::set_handler(move || relayed.announce()).map_err(io::Error::other)?;
    *presses = Some(listeners);
    Ok(receiver)
}
