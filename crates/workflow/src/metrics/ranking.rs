//! ROC and precision-recall curves, their areas, and the best threshold on them.

use schuss_core::summary::{Metric, OperatingPoint};

use super::{Confusion, ratio};

/// The weight of the positive and of the negative rows at or above a score.
#[derive(Clone, Copy, Debug, Default)]
struct Step {
    score: f64,
    positives: f64,
    negatives: f64,
}

/// What each threshold on a score achieves. Rows of equal score always fall on the same side.
#[derive(Clone, Debug)]
pub struct RankingCurve {
    /// By falling score, after a first step that takes no row.
    steps: Vec<Step>,
}

impl RankingCurve {
    /// Ranks rows, each given as its score, whether it is positive, and its weight.
    pub fn new(rows: impl IntoIterator<Item = (f64, bool, f64)>) -> Self {
        let mut rows: Vec<_> = rows.into_iter().filter(|row| row.2 > 0.0).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut step = Step { score: f64::INFINITY, ..Step::default() };
        let mut steps = vec![step];
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            for &(_, positive, weight) in tied {
                *if positive { &mut step.positives } else { &mut step.negatives } += weight;
            }
            steps.push(Step { score: tied[0].0, ..step });
        }
        Self { steps }
    }

    fn all(&self) -> Step {
        self.steps[self.steps.len() - 1]
    }

    /// The positive rows' share of the weight.
    pub fn positive_share(&self) -> f64 {
        self.all().positives / (self.all().positives + self.all().negatives)
    }

    fn point(&self, step: &Step) -> OperatingPoint {
        OperatingPoint {
            threshold: step.score,
            precision: ratio(step.positives, step.positives + step.negatives).unwrap_or(1.0),
            recall: ratio(step.positives, self.all().positives).unwrap_or(0.0),
            false_positive_rate: ratio(step.negatives, self.all().negatives).unwrap_or(0.0),
        }
    }

    /// A point for each different score, falling. They trace both curves.
    pub fn points(&self) -> Vec<OperatingPoint> {
        self.steps[1..].iter().map(|step| self.point(step)).collect()
    }

    /// What calling the rows above `threshold` positive achieves.
    pub fn above(&self, threshold: f64) -> OperatingPoint {
        let taken = self.steps[1..].partition_point(|step| step.score > threshold);
        OperatingPoint { threshold, ..self.point(&self.steps[taken]) }
    }

    /// The chance that a positive row scores above a negative one, with a tie as one half.
    pub fn roc_auc(&self) -> Option<f64> {
        let strips =
            self.steps.windows(2).map(|s| (s[1].negatives - s[0].negatives) * s[0].positives.midpoint(s[1].positives));
        ratio(strips.sum(), self.all().positives * self.all().negatives)
    }

    /// The mean, over the positive rows, of the precision at their score.
    pub fn average_precision(&self) -> Option<f64> {
        let strips = self.steps.windows(2).map(|s| (s[1].positives - s[0].positives) * self.point(&s[1]).precision);
        ratio(strips.sum(), self.all().positives)
    }

    /// The threshold above which calling rows positive scores best, if `metric` has a best one.
    /// Precision or recall alone has none: each is perfect at an extreme.
    pub fn best_threshold(&self, metric: Metric) -> Option<f64> {
        let all = self.all();
        let score = |step: &Step| {
            let (missed, passed) = (all.positives - step.positives, all.negatives - step.negatives);
            let confusion =
                Confusion::new(2, [(1, 1, step.positives), (0, 1, step.negatives), (1, 0, missed), (0, 0, passed)]);
            match metric {
                Metric::F1 => confusion.f_score(1, 1.0),
                Metric::Accuracy | Metric::ErrorRate => Some(confusion.accuracy()),
                Metric::BalancedAccuracy => confusion.mean_over_classes(Confusion::recall),
                _ => None,
            }
        };
        let scores: Vec<f64> =
            self.steps.iter().map(score).collect::<Option<_>>().filter(|_| all.positives * all.negatives > 0.0)?;
        // The top of the curve is flat and noisy, so the middle of it is safer than its highest point.
        let best = scores.iter().copied().fold(0.0, f64::max);
        let near_best: Vec<usize> =
            (0..scores.len()).filter(|&step| scores[step] >= best - 0.02 * (1.0 - best)).collect();
        let chosen = near_best[near_best.len() / 2];
        let next = self.steps.get(chosen + 1).map_or(0.0, |step| step.score);
        Some(self.steps[chosen].score.min(1.0).midpoint(next))
    }
}
