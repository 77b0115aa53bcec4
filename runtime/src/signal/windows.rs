//! Ctrl-C from a Windows console.

use std::io;
use std::sync::{Mutex, PoisonError};

use tokio::sync::watch;

pub(super) fn subscribe() -> io::Result<watch::Receiver<()>> {
    static PRESSES: Mutex<Option<watch::Sender<()>>> = Mutex::new(None);

    let mut presses = PRESSES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(presses) = &*presses {
        return Ok(presses.subscribe());
    }
    let (sender, receiver) = watch::channel(());
    let relayed = sender.clone();
    ctrlc::set_handler(move || super::announce(&relayed)).map_err(io::Error::other)?;
    *presses = Some(sender);
    Ok(receiver)
}
