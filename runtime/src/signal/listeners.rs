//! Those who listen for one signal. Each has a channel of its own, so none can harm another.

use gmp_scheduler::primitives::Mutex;

use crate::sync::{Receiver, Sender, channel};

#[derive(Default)]
pub(super) struct Listeners(Mutex<Vec<Sender<()>>>);

impl Listeners {
    pub(super) fn subscribe(&self) -> Receiver<()> {
        let (sender, receiver) = channel(1);
        let mut senders = self.0.lock();
        // Sweeping only when the list would grow keeps the cost per listener constant.
        if senders.len() == senders.capacity() {
            senders.retain(|sender| !sender.is_closed());
            let live = senders.len();
            senders.reserve(live);
        }
        senders.push(sender);
        receiver
    }

    pub(super) fn announce(&self) {
        let senders = self.0.lock().clone();
        for sender in senders {
            let _gone_or_told_already = sender.try_send(());
        }
    }
}
