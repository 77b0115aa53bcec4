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
