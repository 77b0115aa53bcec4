//! The order in which a thief visits the Ps. Go's `randomOrder`.

/// Walks `0..procs` from a random start with a random stride. A stride that shares no factor with
/// `procs` visits each P once, and different thieves do not follow each other round.
#[derive(Debug, Default)]
pub struct Victims {
    procs: usize,
    strides: Vec<usize>,
}

impl Victims {
    /// Every P below `procs`, in the order that `random` picks.
    pub fn order(&mut self, procs: usize, random: usize) -> impl Iterator<Item = usize> + use<> {
        if procs != self.procs {
            self.procs = procs;
            self.strides = (1..=procs).filter(|&n| gcd(n, procs) == 1).collect();
        }
        let start = random % procs;
        let stride = self.strides[random / procs % self.strides.len()];
        (0..procs).map(move |step| (start + step * stride) % procs)
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::Victims;

    #[test]
    fn the_order_is_gos() {
        let mut victims = Victims::default();
        assert!(victims.order(6, 8).eq([2, 1, 0, 5, 4, 3]));
        assert!(victims.order(8, 13).eq([5, 0, 3, 6, 1, 4, 7, 2]));
    }

    #[test]
    fn every_order_has_each_p_once() {
        let mut victims = Victims::default();
        for procs in (1..=36).chain([210, 1024]) {
            for random in (0..procs * procs).step_by(procs * procs / 200 + 1) {
                let mut order: Vec<_> = victims.order(procs, random).collect();
                order.sort_unstable();
                assert!(order.into_iter().eq(0..procs), "{procs} Ps, draw {random}");
            }
        }
    }
}
