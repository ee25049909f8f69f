//! Choosing a method and a threshold by known anomalies, and testing the choice on others.

use std::f64::consts::PI;

use schuss_core::summary::{
    DetectorCandidate, Finding, FindingKind, LabelledSplit, LabelledTest, Metric, Ranking, Scores, count, percent,
};
use schuss_core::{Error, Learner, Matrix, Model, Output, Result, Rows, Run, Target, Task};
use schuss_learn::anomaly::{AnomalyDetector, Detector, Method, best_threshold};
use schuss_table::{Cells, Profile, Table, TableFile};
use schuss_workflow::metrics::{Experience, Judged, RankingCurve};
use schuss_workflow::split::Splitter;
use schuss_workflow::{Dataset, Labelled, Predictions};

use super::supervised;

const METRICS: [Metric; 5] = [Metric::F1, Metric::Precision, Metric::Recall, Metric::RocAuc, Metric::AveragePrecision];
/// With fewer known anomalies, the choice of a method is mostly luck.
const FEW_ANOMALIES: usize = 20;
/// Rows of a kind that has more than this share are hardly anomalies.
const COMMON_SHARE: f64 = 0.2;

/// Some labelled rows, weighted so that anomalies have the share that they have of all.
pub(super) struct Panel {
    /// Their positions among the labelled rows.
    pub rows: Vec<usize>,
    pub anomalous: Vec<bool>,
    pub weights: Vec<f64>,
}

impl Panel {
    pub fn anomalies(&self) -> usize {
        self.anomalous.iter().filter(|&&anomalous| anomalous).count()
    }

    fn curve(&self, scores: &[f64]) -> RankingCurve {
        RankingCurve::new((0..scores.len()).map(|row| (scores[row], self.anomalous[row], self.weights[row])))
    }
}

/// A table's labels, and its rows divided as in the course: the ordinary ones 60 : 20 : 20 for
/// training, validation and test, and the anomalies evenly between the last two.
pub(super) struct Labels {
    /// The rows that have a label.
    pub data: Dataset,
    /// The class of the anomalies.
    pub positive: usize,
    /// The table's rows to learn from, rising. They include those without a label.
    pub training: Vec<usize>,
    pub validation: Panel,
    pub test: Panel,
}

impl Labels {
    pub fn read(table: &Table, name: &str, findings: &mut Vec<Finding>, run: &Run) -> Result<Self> {
        let (source, column) = (table.source(), table.column(name)?);
        let (name, mut kinds) = (column.name(), Vec::new());
        kinds.extend((0..column.len()).filter(|&row| !column.is_gap(row)).map(|row| column.key(row)));
        kinds.sort_unstable();
        kinds.dedup();
        if kinds.len() != 2 {
            let contents =
                if kinds.is_empty() { String::new() } else { format!(" ({})", Profile::of(column).describe()) };
            return Err(Error::data(format!(
                "{source}: the labels in column {name:?} must have two values, but they have {}{contents}",
                count(kinds.len())
            ))
            .with_help("mark known anomalies with 1 and ordinary rows with 0, and leave any others empty"));
        }
        let data = Dataset::new(table, name, Some(Task::Classification))?.0.keeping_copies_together().0;
        let positive = data.outcome().map_or(1, |outcome| outcome.positive());
        let (none, label) = (
            || Panel { rows: Vec::new(), anomalous: Vec::new(), weights: Vec::new() },
            data.class_name(positive).to_owned(),
        );
        let mut labels = Self { data, positive, training: Vec::new(), validation: none(), test: none() };
        let anomalies = labels.anomalies();
        labels.divide(table.rows(), run).ok_or_else(|| {
            Error::data(format!(
                "{source}: {name:?} is {label:?} in {} of {} labelled rows, which are too few different rows to \
                 choose a threshold by some and test it on others",
                count(anomalies),
                count(labels.data.row_count())
            ))
            .with_help(format!("label more rows of both kinds, or leave the labels out with --drop {name}"))
        })?;
        if anomalies < FEW_ANOMALIES {
            let message = format!(
                "Only {anomalies} rows are labelled as anomalies, so luck has a large part in the choice of the method \
                 and the threshold, and in the scores."
            );
            findings.push(Finding::note(FindingKind::RareClass, message).in_columns([name]));
        }
        let share = anomalies as f64 / labels.data.row_count() as f64;
        if share > COMMON_SHARE {
            let message = format!(
                "{name:?} is {label:?} in {} of the labelled rows. A detector looks for rare rows; schuss fit is made \
                 for a class this common.",
                percent(share)
            );
            findings.push(Finding::note(FindingKind::Inconclusive, message).in_columns([name]));
        }
        Ok(labels)
    }

    /// The rows of `data` to learn from. Those of a sample stand for all that are neither anomalies nor held out.
    pub fn usual(&self, data: &Dataset, file: &TableFile) -> Dataset {
        let (name, label) = (self.data.target_name().to_owned(), self.data.class_name(self.positive).to_owned());
        let held_out = self.validation.rows.iter().chain(&self.test.rows).map(|&row| self.data.features().lines()[row]);
        let usual = data.subset(&self.training).standing_for(file).without_lines(&Vec::from_iter(held_out));
        usual.sifted(vec![name.clone()], move |page| {
            let labels = page.column(&name)?.as_labels();
            let Cells::Labels { codes, levels } = labels.cells() else { return Ok(Vec::new()) };
            Ok(codes.iter().map(|&code| levels.get(code as usize) == Some(&label)).collect())
        })
    }

    pub fn is_anomaly(&self, row: usize) -> bool {
        self.data.target().codes()[row] as usize == self.positive
    }

    fn anomalies(&self) -> usize {
        (0..self.data.row_count()).filter(|&row| self.is_anomaly(row)).count()
    }

    /// Nothing, unless these rows are of both kinds.
    pub fn panel(&self, rows: Vec<usize>) -> Option<Panel> {
        let anomalous: Vec<bool> = rows.iter().map(|&row| self.is_anomaly(row)).collect();
        let (own, all) = (anomalous.iter().filter(|&&anomalous| anomalous).count(), self.anomalies());
        let odds = |anomalies: usize, rows: usize| (rows - anomalies) as f64 / anomalies as f64;
        let ordinary = odds(all, self.data.row_count()) / odds(own, rows.len());
        let weights = anomalous.iter().map(|&anomalous| if anomalous { 1.0 } else { ordinary }).collect();
        (0 < own && own < rows.len()).then_some(Panel { rows, anomalous, weights })
    }

    fn divide(&mut self, table_rows: usize, run: &Run) -> Option<()> {
        let parts = Splitter::of(&self.data).seed(run.seed()).parts(&[0.3, 0.3, 0.2, 0.2]).ok()?;
        let held = |half: usize| {
            let anomalies = parts[half].iter().filter(|&&row| self.is_anomaly(row));
            self.panel(anomalies.chain(&parts[2 + half]).copied().collect())
        };
        (self.validation, self.test) = (held(0)?, held(1)?);
        let mut learnt = vec![true; table_rows];
        self.validation.rows.iter().chain(&self.test.rows).for_each(|&row| learnt[self.data.origins()[row]] = false);
        self.training = (0..table_rows).filter(|&row| learnt[row]).collect();
        Some(())
    }

    /// Fits each method to the `training` rows, and tests the best. `x` has the features of the whole table.
    pub fn choose(
        &self,
        methods: &[Method],
        training: &Rows<'_>,
        x: &Matrix<'_>,
        run: &Run,
    ) -> Result<(Method, Detector, LabelledTest)> {
        let features =
            |panel: &Panel| x.take(&panel.rows.iter().map(|&row| self.data.origins()[row]).collect::<Vec<_>>());
        let validation = features(&self.validation);
        run.progress("comparing methods", 0, 1);
        let calibrated = |detector: Detector| {
            let scores = detector.apply(Output::Scores, &validation, run)?.into_vec();
            let cut = best_threshold(&scores, &self.validation.anomalous, Some(&self.validation.weights))?;
            Ok::<_, Error>((detector.with_threshold(cut.threshold), cut.f1))
        };
        let mut tried = run.try_map(methods, |&method| {
            let (detector, f1) = calibrated(AnomalyDetector::new().method(method).fit_with(&training.held(), run)?)?;
            Ok((method, detector, f1))
        })?;
        // Of equals, the earlier stays first, and the default is the earliest.
        tried.sort_by(|a, b| b.2.total_cmp(&a.2));
        let candidate = |&(method, _, validation_f1): &(Method, _, f64)| DetectorCandidate {
            name: method.name(),
            description: method.description(),
            validation_f1,
        };
        let candidates = tried.iter().map(candidate).collect();
        let (method, mut detector, _) = tried.swap_remove(0);
        if training.pages().is_some() {
            detector = calibrated(AnomalyDetector::new().method(method).fit_with(training, run)?)?.0;
        }
        let scores = detector.apply(Output::Scores, &features(&self.test), run)?.into_vec();
        let test = self.judge(&scores, detector.threshold(), candidates, run)?;
        Ok((method, detector, test))
    }

    fn judge(
        &self,
        scores: &[f64],
        threshold: f64,
        candidates: Vec<DetectorCandidate>,
        run: &Run,
    ) -> Result<LabelledTest> {
        const POINTS: usize = 200;
        let flagged: Vec<bool> = scores.iter().map(|&score| score > threshold).collect();
        // Metrics take probabilities. These keep the scores' order, and pass one half at the threshold.
        let chances = scores.iter().map(|score| 0.5 + (score - threshold).atan() / PI).flat_map(|p| [1.0 - p, p]);
        let predictions = Predictions::probabilities(2, chances.collect())?;
        let target = Target::Classes { codes: self.test.anomalous.iter().map(|&is| u32::from(is)).collect(), count: 2 };
        let (judged, curve) = (Judged::new(&target, Some(&self.test.weights), &predictions)?, self.test.curve(scores));
        let (all, share) = (curve.points(), curve.positive_share());
        // Anomalies come first, so the steps grow.
        let mut steps: Vec<usize> =
            (1..=POINTS).map(|step| (all.len() * step * step).div_ceil(POINTS * POINTS) - 1).collect();
        steps.dedup();
        Ok(LabelledTest {
            labels: self.data.target_name().to_owned(),
            positive: self.data.class_name(self.positive).to_owned(),
            split: LabelledSplit {
                training_rows: self.training.len(),
                validation_rows: self.validation.rows.len(),
                validation_anomalies: self.validation.anomalies(),
                test_rows: self.test.rows.len(),
                test_anomalies: self.test.anomalies(),
            },
            candidates,
            test: judged.scores(&METRICS),
            test_interval: judged.intervals(&METRICS, Experience::default(), run),
            baseline: Scores([(Metric::F1, 2.0 * share / (1.0 + share))].into()),
            ranking: Ranking {
                positive: self.data.class_name(self.positive).to_owned(),
                share,
                points: steps.into_iter().map(|step| all[step]).collect(),
                chosen: curve.above(threshold),
            },
            supervised: supervised::trial(self, &flagged, run)?,
        })
    }
}

/// A problem, if the test rows do not show that the known anomalies score higher than other rows.
pub(super) fn no_signal(test: &LabelledTest) -> Option<Finding> {
    let [low, high] = *test.test_interval.get(&Metric::RocAuc).filter(|ends| ends[0] <= 0.5)?;
    let message = format!(
        "The test rows do not show that the known anomalies are stranger than other rows: the ROC AUC is {low:.2} to \
         {high:.2}, and guessing gets 0.5. Label more rows, or add columns in which anomalies differ."
    );
    Some(Finding::problem(FindingKind::NoSignal, message).in_columns([&test.labels]))
}
