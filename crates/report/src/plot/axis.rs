//! An axis: its range, where a value falls on it, and its ticks.

/// Beyond these sizes, sums and differences overflow or vanish.
const LARGEST: f64 = 1e300;
const SMALLEST: f64 = 1e-300;
/// A value more than this many lengths of its axis away is as good as infinitely far.
const FARTHEST: f64 = 1e9;
/// The share of the data's range that is left free at each end.
pub(super) const PADDING: f64 = 0.04;

/// How values are laid along one side of a plot.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(super) title: String,
    log: bool,
    whole: bool,
    covers: Vec<f64>,
    /// Whether it ends at what it covers, whatever lies beyond.
    fixed: bool,
    labels: Vec<(f64, String)>,
}

impl Axis {
    /// An axis on which equal differences take equal room.
    pub fn linear(title: impl Into<String>) -> Self {
        Self { title: title.into(), log: false, whole: false, covers: Vec::new(), fixed: false, labels: Vec::new() }
    }

    /// An axis on which equal ratios take equal room.
    pub fn log(title: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(title) }
    }

    /// A linear axis with ticks at whole numbers only.
    pub fn counting(title: impl Into<String>) -> Self {
        Self { whole: true, ..Self::linear(title) }
    }

    /// Makes it run from exactly `low` to `high`. What lies beyond is cut off.
    #[must_use]
    pub fn between(self, low: f64, high: f64) -> Self {
        Self { fixed: true, ..self.covering(low, high) }
    }

    /// Makes it reach at least from `low` to `high`.
    #[must_use]
    pub fn covering(self, low: f64, high: f64) -> Self {
        Self { covers: vec![low, high], ..self }
    }

    /// Writes these labels at these rising values, in place of numbers; as many as have room.
    #[must_use]
    pub fn labelled(self, labels: impl IntoIterator<Item = (f64, String)>) -> Self {
        Self { labels: labels.into_iter().collect(), ..self }
    }

    /// A value on the scale where distances are even, if it can be shown.
    pub(super) fn even(&self, value: f64) -> Option<f64> {
        match self.log {
            true => (SMALLEST..LARGEST).contains(&value).then(|| value.log10()),
            false => (value.abs() < LARGEST).then_some(value),
        }
    }

    /// The scale that holds some values, which are already [`even`](Self::even).
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>) -> Scale<'_> {
        let values = values.filter(|_| !self.fixed);
        let values = values.chain(self.covers.iter().filter_map(|&value| self.even(value)));
        let (low, high) = values.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let size = low.abs().max(high.abs());
        let padding = match high - low {
            span if span > (size * 1e-9).max(SMALLEST) && !(self.log && span < 1e-9) => {
                span * if self.fixed { 0.0 } else { PADDING }
            }
            _ if self.log || size <= SMALLEST => 0.5,
            _ => size * 0.1,
        };
        Scale { axis: self, low: low - padding, high: high + padding }
    }
}

/// An axis with its range settled. The range is never empty.
pub(super) struct Scale<'a> {
    axis: &'a Axis,
    low: f64,
    high: f64,
}

/// A label and how far along its axis it stands, from 0 to 1.
pub(super) type Tick = (f64, String);

impl Scale<'_> {
    /// How far along the axis a value is: from 0 to 1 if it is in range.
    pub fn share(&self, value: f64) -> Option<f64> {
        Some(self.length(self.axis.even(value)? - self.low).clamp(-FARTHEST, FARTHEST))
    }

    /// The share of the axis that a distance on the even scale takes.
    pub fn length(&self, distance: f64) -> f64 {
        distance / (self.high - self.low)
    }

    /// Round values, no more than about `most`, or else all of the axis's own labels.
    pub fn ticks(&self, most: usize) -> Vec<Tick> {
        let labels = match self.axis {
            Axis { labels, .. } if !labels.is_empty() => labels.clone(),
            Axis { log: true, .. } => log_ticks(self.low, self.high, most),
            Axis { whole: true, .. } => linear_ticks(self.low, self.high, most.min((self.high - self.low) as usize)),
            _ => linear_ticks(self.low, self.high, most),
        };
        let even = |value: f64| if self.axis.log { value.log10() } else { value };
        let placed = labels.into_iter().map(|(value, label)| (self.length(even(value) - self.low), label));
        placed.filter(|(share, _)| (-1e-9..=1.0 + 1e-9).contains(share)).collect()
    }
}

fn linear_ticks(low: f64, high: f64, most: usize) -> Vec<(f64, String)> {
    let least_step = (high - low) / most.max(1) as f64;
    let power = least_step.log10().floor() as i32;
    let steps = [(1.0, power), (2.0, power), (5.0, power)];
    let (digit, power) =
        steps.into_iter().find(|&(digit, power)| digit * ten_to(power) >= least_step).unwrap_or((1.0, power + 1));
    let step = digit * ten_to(power);
    let size = low.abs().max(high.abs());
    let multiples = (low / step).ceil() as i64..=(high / step).floor() as i64;
    multiples.take(most + 1).map(|k| k as f64 * step).map(|value| (value, label(value, size, power))).collect()
}

fn log_ticks(low: f64, high: f64, most: usize) -> Vec<(f64, String)> {
    let ticks_at = |digits: &[f64], stride: i32| -> Vec<_> {
        let powers = (low.floor() as i32..=high.ceil() as i32).filter(|power| power % stride == 0);
        let values = powers.flat_map(|power| digits.iter().map(move |digit| (digit * ten_to(power), power)));
        let inside = values.filter(|(value, _)| (low..=high).contains(&value.log10()));
        inside.map(|(value, power)| (value, label(value, value, power))).collect()
    };
    let choices = [ticks_at(&[1.0, 2.0, 5.0], 1), ticks_at(&[1.0, 3.0], 1)];
    match choices.into_iter().find(|ticks| ticks.len() <= most + 1) {
        Some(ticks) if ticks.len() < 3 => linear_ticks(10f64.powf(low), 10f64.powf(high), most),
        Some(ticks) => ticks,
        None => ticks_at(&[1.0], ((high - low) / most.max(1) as f64).ceil() as i32),
    }
}

fn ten_to(power: i32) -> f64 {
    10f64.powf(power.into())
}

/// A tick's value, among ticks of about `size` whose last digit counts `10^power`.
fn label(value: f64, size: f64, power: i32) -> String {
    let decimals = |unit: i32| (unit - power).max(0) as usize;
    let (unit, suffix) = match size {
        _ if value == 0.0 => return "0".to_owned(),
        _ if !(0.999e-3..1e12).contains(&size) => {
            return format!("{value:.*e}", decimals((value.abs().log10() + 1e-12).floor() as i32));
        }
        1e9.. if power >= 7 => (9, "B"),
        1e6.. if power >= 4 => (6, "M"),
        1e4.. if power >= 2 => (3, "k"),
        _ => (0, ""),
    };
    format!("{:.*}{suffix}", decimals(unit), value / ten_to(unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis, low: f64, high: f64) -> String {
        let ticks = axis.covering(low, high).fit(std::iter::empty()).ticks(6);
        ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_short() {
        let linear = |low, high| labels(Axis::linear(""), low, high);
        assert_eq!(linear(0.0, 1.0), "0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(linear(-90_000.0, 310_000.0), "-100k 0 100k 200k 300k");
        assert_eq!(linear(1990.0, 2010.0), "1990 1995 2000 2005 2010");
        assert_eq!(linear(1e6, 2.5e6), "1.0M 1.5M 2.0M 2.5M");
        assert_eq!(linear(0.0, 4e-7), "0 1e-7 2e-7 3e-7 4e-7");
        let log = |low, high| labels(Axis::log(""), low, high);
        assert_eq!(log(50.0, 3000.0), "50 100 200 500 1000 2000");
        assert_eq!(log(1e-4, 1e4), "1e-4 0.01 1 100 10k");
        assert_eq!(log(30.0, 45.0), "30 35 40 45");
    }

    #[test]
    fn any_range_has_a_few_distinct_ticks() {
        let ends = [0.0, 1e-310, 1e-299, 1e-9, 0.3, 0.300_000_01, 1.0, 1.0 + 1e-15, 7e11, 7e11 + 9e3, 9e299, f64::MAX];
        for (low, high) in ends.iter().flat_map(|&a| ends.iter().flat_map(move |&b| [(a, b), (-a, b)])) {
            for axis in [Axis::linear(""), Axis::log("")] {
                let text = labels(axis, low, high);
                let each: Vec<_> = text.split(' ').collect();
                assert!((2..=8).contains(&each.len()), "{low:e} to {high:e}: {text}");
                assert!(each.windows(2).all(|pair| pair[0] != pair[1]), "{low:e} to {high:e}: {text}");
            }
        }
    }
}
