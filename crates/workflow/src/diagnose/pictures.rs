//! The data of the plots that need only the predictions.

use schuss_core::Result;
use schuss_core::summary::{CalibrationBin, Details, Ranking, WorstErrors, WrongRow, figure};
use schuss_table::{Kind, Profile, shorten};

use super::{Case, HeldOut};
use crate::metrics::Judged;
use crate::{Dataset, Labelled, Predictions};

const MOST_POINTS: usize = 1000;
const MOST_THRESHOLDS: usize = 200;
const WORST_ROWS: usize = 10;
const COLUMNS_SHOWN: usize = 4;

pub(super) fn draw(case: &Case<'_>, held_out: &HeldOut) -> Result<Details> {
    let (test, tested) = (case.test, case.tested);
    let mut details = Details {
        importance: case.importance.clone(),
        worst_errors: Some(worst_errors(case, held_out)),
        ..Details::default()
    };
    let Some(classes) = tested.classes() else {
        let pairs =
            test.target().numbers().iter().zip(tested.values()).map(|(&actual, &predicted)| [actual, predicted]);
        details.actual_and_predicted = pairs.step_by(tested.len().div_ceil(MOST_POINTS)).collect();
        return Ok(details);
    };
    let judged = Judged::on(test, tested)?;
    details.confusion = judged.confusion().lines();
    details.calibration = calibration(test, tested);
    let (threshold, curve) = (tested.threshold(), judged.ranking(tested.threshold().positive));
    if classes == 2 && curve.roc_auc().is_some() {
        let all = curve.points();
        // Evenly along the ROC curve, so that the steep start, where rare rows are found, is drawn finely.
        let stage =
            |i: usize| ((all[i].recall + all[i].false_positive_rate) * (MOST_THRESHOLDS - 2) as f64 / 2.0) as usize;
        let points = (0..all.len())
            .filter(|&i| i == 0 || i + 1 == all.len() || stage(i) != stage(i - 1))
            .map(|i| all[i])
            .collect();
        let positive = test.class_name(threshold.positive).to_owned();
        details.ranking =
            Some(Ranking { positive, share: curve.positive_share(), points, chosen: curve.above(threshold.above) });
    }
    Ok(details)
}

fn calibration(data: &Dataset, predictions: &Predictions) -> Vec<CalibrationBin> {
    let claim = |(row, &actual): (usize, &u32)| {
        let class =
            if predictions.classes() == Some(2) { predictions.threshold().positive } else { predictions.class(row) };
        (predictions.row(row)[class], f64::from(actual as usize == class), data.weight_of(row))
    };
    let mut claims: Vec<(f64, f64, f64)> = data.target().codes().iter().enumerate().map(claim).collect();
    claims.sort_by(|a, b| a.0.total_cmp(&b.0));
    let bins = (claims.len() / 15).min(10);
    let bin = |i: usize| {
        let rows = &claims[i * claims.len() / bins..(i + 1) * claims.len() / bins];
        let mean = |of: fn(&(f64, f64, f64)) -> f64| {
            rows.iter().map(|r| r.2 * of(r)).sum::<f64>() / rows.iter().map(|r| r.2).sum::<f64>()
        };
        CalibrationBin { predicted: mean(|row| row.0), observed: mean(|row| row.1), rows: rows.len() }
    };
    (0..bins).filter(|_| bins > 1).map(bin).collect()
}

fn worst_errors(case: &Case<'_>, held_out: &HeldOut) -> WorstErrors {
    let columns: Vec<String> = case.importance.iter().take(COLUMNS_SHOWN).map(|each| each.column.clone()).collect();
    let badness = |data: &Dataset, predictions: &Predictions, row: usize| match data.target().codes().get(row) {
        Some(&class) if predictions.class(row) == class as usize => 0.0,
        Some(&class) => 1.0 / predictions.row(row)[class as usize],
        None => (data.target().numbers()[row] - predictions.row(row)[0]).abs(),
    };
    let mut rows: Vec<_> =
        held_out.rows(case.one_file).map(|(d, p, row)| (badness(d, p, row), d, p, row)).filter(|r| r.0 > 0.0).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let describe = |&(_, data, predictions, row): &(f64, &Dataset, &Predictions, usize)| {
        let class = data.target().codes().get(row).map(|&class| class as usize);
        let (actual, predicted) = match class {
            Some(class) => (data.class_name(class).to_owned(), data.class_name(predictions.class(row)).to_owned()),
            None => (Profile::show_value(Kind::Number, data.target().numbers()[row]), figure(predictions.row(row)[0])),
        };
        let cell = |name: &String| {
            data.features().column(name).map_or(String::new(), |column| shorten(&column.text(row), 120))
        };
        let probability_of_actual = class.map(|class| predictions.row(row)[class]);
        WrongRow {
            line: data.features().lines()[row],
            actual,
            predicted,
            probability_of_actual,
            cells: columns.iter().map(cell).collect(),
        }
    };
    WorstErrors { rows: rows.iter().take(WORST_ROWS).map(describe).collect(), columns }
}
