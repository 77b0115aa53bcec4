//! Medians, percentiles and spread.

/// Values in ascending order; never empty.
#[derive(Clone, Debug)]
pub struct Samples(Vec<f64>);

impl Samples {
    /// Sorts `values`. `None` if there are none.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        (!values.is_empty()).then_some(Self(values))
    }

    /// The middle value, or the mean of the middle two.
    pub fn median(&self) -> f64 {
        f64::midpoint(self.0[(self.0.len() - 1) / 2], self.0[self.0.len() / 2])
    }

    /// The least value that `percent` of the values do not exceed.
    pub fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100).saturating_sub(1)]
    }

    /// Half the distance between the extremes, as a fraction of the median.
    /// `None` for a single value or a median of zero.
    pub fn spread(&self) -> Option<f64> {
        let spread = (self.percentile(100) - self.percentile(0)) / 2.0 / self.median().abs();
        (self.0.len() > 1 && spread.is_finite()).then_some(spread)
    }
}

/// `value` to three significant digits, or whole if it has more.
pub(crate) fn figure(value: f64) -> String {
    let decimals = match value.abs() {
        size if size >= 100.0 || size.fract() == 0.0 => 0,
        size => (2.0 - size.log10().floor()).min(4.0) as usize,
    };
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn median_and_spread_of_unsorted_values() {
        let odd = Samples::new([12.0, 8.0, 10.0]).unwrap();
        assert_eq!((odd.median(), odd.spread()), (10.0, Some(0.2)));
        assert_eq!(Samples::new([4.0, 1.0, 2.0, 9.0]).unwrap().median(), 3.0);
        assert_eq!(Samples::new([0.0, 0.0]).unwrap().spread(), None);
        assert!(Samples::new([]).is_none());
    }

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let samples = Samples::new((1..=200).map(f64::from)).unwrap();
        let at = [0, 50, 99, 100].map(|percent| samples.percentile(percent));
        assert_eq!(at, [1.0, 100.0, 198.0, 200.0]);
    }

    #[test]
    fn figures_keep_three_digits() {
        let figures = [0.0, 0.012_34, 1.234, 12.34, 8.0, 12_345.6].map(figure);
        assert_eq!(figures, ["0", "0.0123", "1.23", "12.3", "8", "12346"]);
    }
}
