//! Changing the number of Ps while tasks run. Go stops the world for this; we cannot wait for the
//! slowest poll, so Ps come and go one by one.

use std::io;

use crate::Urgency;
use crate::lease::Lease;
use crate::processor::RESERVE;
use crate::shared::Shared;
use crate::threads::NoThread;

impl Shared {
    /// The caller keeps other resizes out. If a thread is refused, the Ps added so far stay.
    pub(crate) fn resize(&self, procs: usize) -> io::Result<()> {
        let grown = self.grow(procs);
        self.shrink(procs);
        // New Ps should look for work, and a removed one may have been the last that was polling.
        self.start_spinner();
        grown
    }

    fn grow(&self, procs: usize) -> io::Result<()> {
        loop {
            let mut roster = self.roster.lock();
            let id = self.procs();
            if id >= procs || self.is_closed() {
                return Ok(());
            }
            if roster.spare_machines() > 0 {
                let p = roster.renew(self, id);
                self.publish_procs(id + 1);
                self.add_idle_proc(&mut roster, p);
                continue;
            }
            drop(roster);
            // Each P raises the cap by one.
            if let Err(NoThread::Refused(error)) = self.add_machine(Urgency::BeyondCap) {
                return Err(error);
            }
        }
    }

    fn shrink(&self, procs: usize) {
        let mut roster = self.roster.lock();
        if procs >= self.procs() || self.is_closed() {
            return;
        }
        self.publish_procs(procs);
        while let Some(place) = roster.idle_procs.iter().position(|p| p.id >= procs) {
            let p = self.remove_idle_proc(&mut roster, place);
            roster.retire(p);
        }
        let mut revoked: Vec<&Lease> = Vec::new();
        for (&index, tenancy) in &roster.tenancies {
            let lease = &*self.leases[index];
            if (procs..RESERVE).contains(&tenancy.proc) && !lease.is_revoked() {
                // T1 of `handoff`.
                lease.set_revoked(true);
                revoked.push(lease);
                tenancy.holder.iter().for_each(|holder| holder.holds(None));
            }
        }
        // The Ms that are now spare have a keep-alive to serve.
        let sysmon = roster.call_sysmon();
        drop(roster);
        sysmon.deliver(self);

        self.barrier_after_revoking();
        for lease in revoked {
            self.push_global_all(lease.ring.drain().collect());
        }
    }
}
