//! Measurements of separated signals, which tell whether the separation can be believed.

use schuss_core::{Result, Run};
use schuss_kernels::dense::dot;

/// The greatest size of a sample.
pub(super) fn peak(signal: &[f64]) -> f64 {
    signal.iter().fold(0.0, |peak, sample| peak.max(sample.abs()))
}

/// The share of the samples that repeat the one before at the greatest size, if that is full scale.
pub(super) fn clipped_share(signal: &[f64]) -> f64 {
    /// The greatest sample of 8 bits.
    const FULL_SCALE: f64 = 127.0 / 128.0;
    let [low, high] = extremes(signal);
    let stuck = |two: &&[f64]| two[0] == two[1] && two[0].abs() >= FULL_SCALE && (two[0] == low || two[0] == high);
    signal.windows(2).filter(stuck).count() as f64 / signal.len() as f64
}

fn extremes(signal: &[f64]) -> [f64; 2] {
    signal.iter().fold([f64::MAX, f64::MIN], |[low, high], &x| [low.min(x), high.max(x)])
}

fn mean(signal: &[f64]) -> f64 {
    signal.iter().sum::<f64>() / signal.len() as f64
}

fn central_moment(signal: &[f64], power: i32) -> f64 {
    let mean = mean(signal);
    signal.iter().map(|sample| (sample - mean).powi(power)).sum::<f64>() / signal.len() as f64
}

pub(super) fn variance(signal: &[f64]) -> f64 {
    central_moment(signal, 2)
}

/// The least and greatest sample in each of a few hundred stretches.
pub(super) fn outline(signal: &[f64]) -> Vec<[f64; 2]> {
    const STRETCHES: usize = 300;
    signal.chunks(signal.len().div_ceil(STRETCHES)).map(extremes).collect()
}

/// The correlations of the first signals with each other, at delays of up to a hundredth of a second.
pub(super) struct Lags {
    /// The samples that they are measured on.
    window: usize,
    /// For each signal, with itself.
    own: Vec<Vec<f64>>,
    /// For each ordered pair, the delay of the second at which they are most alike.
    echoes: Vec<Echo>,
}

/// One signal in another.
#[derive(Clone, Copy)]
pub(super) struct Echo {
    pub pair: [usize; 2],
    pub lag: usize,
    pub correlation: f64,
}

impl Lags {
    pub fn measure(signals: &[Vec<f64>], rate: u32, run: &Run) -> Result<Self> {
        const MOST_PAIRED: usize = 8;
        const MOST_SAMPLES: usize = 1 << 17;
        const MOST_LAGS: usize = 500;
        let (length, paired) = (signals[0].len(), signals.len().min(MOST_PAIRED));
        let window = length.min(MOST_SAMPLES);
        let lags = (rate as usize / 100).clamp(1, MOST_LAGS).min(window / 10);
        let units: Vec<Vec<f64>> = run.map(signals, |signal| {
            let middle = &signal[(length - window) / 2..][..window];
            let (mean, size) = (mean(middle), (variance(middle) * window as f64).sqrt());
            middle.iter().map(|sample| if size > 0.0 { (sample - mean) / size } else { 0.0 }).collect()
        });
        let between = |[a, b]: [usize; 2]| {
            (1..=lags).map(|lag| dot(&units[a][lag..], &units[b][..window - lag])).collect::<Vec<_>>()
        };
        let strongest = |pair| {
            let echoes = (1..).zip(between(pair)).map(|(lag, correlation)| Echo { pair, lag, correlation });
            Ok(echoes.max_by(|a, b| a.correlation.abs().total_cmp(&b.correlation.abs())))
        };
        let pairs = (0..paired).flat_map(|a| (0..paired).map(move |b| [a, b])).filter(|[a, b]| a != b);
        Ok(Self {
            window,
            own: run.try_map(0..signals.len(), |k| Ok(between([k, k])))?,
            echoes: run.try_map(pairs, strongest)?.into_iter().flatten().collect(),
        })
    }

    /// A signal's excess kurtosis, and whether Gaussian noise of its spectrum could have that by chance.
    pub fn kurtosis(&self, number: usize, signal: &[f64]) -> (f64, bool) {
        /// The search favours directions that look unusual, so chance reaches this many standard errors.
        const ERRORS: f64 = 5.0;
        /// A steady tone repeats itself for ever, but is far from Gaussian all the same.
        const PLAINLY_NOT: f64 = 1.0;
        let kurtosis = central_moment(signal, 4) / variance(signal).powi(2) - 3.0;
        let dependence = 1.0 + 2.0 * self.own[number].iter().map(|correlation| correlation.powi(4)).sum::<f64>();
        let error = (24.0 * dependence / signal.len() as f64).sqrt();
        if kurtosis.is_finite() { (kurtosis, kurtosis.abs() < (ERRORS * error).min(PLAINLY_NOT)) } else { (0.0, false) }
    }

    /// The strongest likeness of two signals that is large, and beyond chance by Bartlett's formula.
    pub fn strongest_echo(&self) -> Option<Echo> {
        const LEAST: f64 = 0.25;
        const ERRORS: f64 = 6.0;
        let real = |echo: &&Echo| {
            let dependence = 1.0 + 2.0 * dot(&self.own[echo.pair[0]], &self.own[echo.pair[1]]).abs();
            echo.correlation.abs() > LEAST.max(ERRORS * (dependence / self.window as f64).sqrt())
        };
        self.echoes.iter().filter(real).max_by(|a, b| a.correlation.abs().total_cmp(&b.correlation.abs())).copied()
    }
}
