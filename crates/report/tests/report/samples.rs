//! Made-up summaries.

use schuss_core::Task;
use schuss_core::summary::*;

fn scored(rows: &[(Metric, f64, f64, f64)]) -> (Scores, Intervals, Scores) {
    (
        Scores(rows.iter().map(|&(metric, value, ..)| (metric, value)).collect()),
        rows.iter().map(|&(metric, value, half, _)| (metric, [value - half, value + half])).collect(),
        Scores(rows.iter().map(|&(metric, .., baseline)| (metric, baseline)).collect()),
    )
}

fn column(name: &str, kind: &'static str, contents: &str) -> ColumnUse {
    ColumnUse { name: name.into(), kind, used: kind != "id", missing: 0, contents: contents.into() }
}

fn curve(points: &[[f64; 3]]) -> Vec<CurvePoint> {
    points.iter().map(|&[at, training, validation]| CurvePoint { at, training, validation }).collect()
}

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|&item| item.into()).collect()
}

/// A healthy regression, with every detail that one can have.
pub fn houses() -> Summary {
    let (test, test_interval, baseline) =
        scored(&[(Metric::Rmse, 20.0, 2.0, 80.0), (Metric::Mae, 15.0, 1.0, 60.0), (Metric::R2, 0.94, 0.02, 0.0)]);
    Summary {
        source: "houses.csv".into(),
        target: "price".into(),
        task: Task::Regression,
        rows: 1000,
        columns: vec![
            column("code", "id", "all different"),
            column("area", "number", "30 to 240"),
            column("town", "category", "2 categories: Ely, Rye"),
            column("price", "number", "80 to 520"),
        ],
        classes: Vec::new(),
        split: Split { kind: SplitKind::Time, column: Some("sold".into()), test_rows: 200, folds: 5 },
        model: "a blend of boosting (60%) and linear (40%)".into(),
        metric: Metric::Rmse,
        test,
        test_interval,
        baseline,
        candidates: [("linear", 24.0, 0.4), ("boosting", 21.0, 0.6)]
            .map(|(name, validation_loss, weight)| Candidate {
                name: name.into(),
                validation_loss,
                weight,
                settings: "l2=1".into(),
            })
            .into(),
        decision: None,
        findings: vec![Finding::note(FindingKind::Id, "code names rows, and is not learnt from.")],
        advice: vec![Advice {
            action: Action::FewerFeatures,
            message: "Leave out town, which only adds noise.".into(),
            evidence: Evidence::Tried,
            gain: Some([1.0, 3.0]),
            options: strings(&["--drop", "town"]),
            command: Some("schuss fit houses.csv --target price --drop town".into()),
        }],
        forecast: vec![Forecast { rows: 2000, low: 17.0, high: 20.5 }, Forecast { rows: 4000, low: 15.0, high: 20.0 }],
        details: details(),
    }
}

fn details() -> Details {
    let wrong_row = WrongRow {
        line: 17,
        actual: "520".into(),
        predicted: "310".into(),
        probability_of_actual: None,
        cells: strings(&["120", "Rye"]),
    };
    let dependence = |column: &str, labels: &[&str], positions: &[f64], predictions: &[f64]| Dependence {
        column: column.into(),
        class: None,
        labels: strings(labels),
        positions: positions.into(),
        predictions: predictions.into(),
    };
    let costs = |rise: f64| (1..=100).map(f64::from).map(|at| [at, 10.0 + 360.0 / (at + 4.0) + rise * at]).collect();
    Details {
        learning_curve: curve(&[[100.0, 6.0, 34.0], [200.0, 9.0, 28.0], [400.0, 11.0, 25.0], [800.0, 13.0, 20.0]]),
        validation_curve: Some(ValidationCurve {
            model: "boosting".into(),
            parameter: "leaves".into(),
            larger_is_richer: true,
            chosen: 16.0,
            points: curve(&[[2.0, 25.0, 28.0], [8.0, 16.0, 21.0], [32.0, 11.0, 22.0], [128.0, 7.0, 24.0]]),
        }),
        cost_history: Some(CostHistory {
            model: "boosting".into(),
            cost: "RMSE".into(),
            kept: 56,
            training: costs(0.0),
            validation: costs(0.1),
        }),
        // The misses are 1, -2, 3, ..., -100.
        actual_and_predicted: (1..=100)
            .map(|row| (f64::from(row), f64::from(row % 2 * 2 - 1)))
            .map(|(size, sign)| [100.0 + 4.0 * size + sign * size, 100.0 + 4.0 * size])
            .collect(),
        worst_errors: Some(WorstErrors { columns: strings(&["area", "town"]), rows: vec![wrong_row; 3] }),
        segments: vec![Segment {
            column: "town".into(),
            condition: "is Rye".into(),
            rows: 90,
            loss: 41.0,
            loss_elsewhere: 18.0,
        }],
        importance: [("area", 55.0), ("town", 1.0)]
            .map(|(column, rise)| Importance { column: column.into(), rise, error: 2.0 })
            .into(),
        dependence: vec![
            dependence("area", &["30", "100", "240"], &[30.0, 100.0, 240.0], &[120.0, 260.0, 430.0]),
            dependence("town", &["Ely", "Rye"], &[], &[250.0, 262.0]),
        ],
        trials: [(Action::FewerFeatures, "without town", [1.0, 3.0]), (Action::RicherModel, "leaves=64", [-2.0, 0.5])]
            .map(|(action, change, gain)| Trial { action, change: change.into(), gain, taken: false })
            .into(),
        periods: [("2021-01-01", 19.0), ("2022-01-01", 26.0), ("2023-01-01", 17.0), ("2024-01-01", 20.0)]
            .map(|(from, loss)| Period { from: from.into(), rows: 200, loss, test: from.starts_with("2024") })
            .into(),
        ..Details::default()
    }
}

/// Two skewed classes, and a suspected leak.
pub fn churn() -> Summary {
    let (test, test_interval, baseline) = scored(&[
        (Metric::Accuracy, 0.9, 0.04, 0.8),
        (Metric::LogLoss, 0.3, 0.05, 0.5),
        (Metric::F1, 0.75, 0.1, 0.0),
        (Metric::Precision, 0.75, 0.1, 0.0),
        (Metric::Recall, 0.75, 0.1, 0.0),
        (Metric::RocAuc, 0.93, 0.03, 0.5),
    ]);
    let point = |[threshold, recall, false_positive_rate]: [f64; 3]| OperatingPoint {
        threshold,
        precision: recall / (recall + 4.0 * false_positive_rate),
        recall,
        false_positive_rate,
    };
    let points =
        [[0.9, 0.2, 0.0], [0.6, 0.5, 0.025], [0.35, 0.75, 0.0625], [0.2, 0.9, 0.15], [0.0, 1.0, 1.0]].map(point);
    let mut leak =
        Finding::problem(FindingKind::Leak, "closed is filled in only when left is yes.").in_columns(["closed"]);
    leak.test_without = Some(Scores([(Metric::F1, 0.412)].into()));
    let labels = Finding::problem(FindingKind::LabelNoise, "Two labels look wrong.").on_lines(vec![40, 7]);
    Summary {
        target: "left".into(),
        task: Task::Classification,
        classes: strings(&["no", "yes"]),
        metric: Metric::F1,
        test,
        test_interval,
        baseline,
        decision: Some(Decision { positive: "yes".into(), threshold: 0.35, metric: Metric::F1 }),
        findings: vec![leak, labels],
        details: Details {
            actual_and_predicted: Vec::new(),
            confusion: vec![vec![150.0, 10.0], vec![10.0, 30.0]],
            ranking: Some(Ranking { positive: "yes".into(), share: 0.2, points: points.into(), chosen: points[2] }),
            calibration: [(0.05, 0.05, 100), (0.3, 0.3, 50), (0.9, 0.5, 50)]
                .map(|(predicted, observed, rows)| CalibrationBin { predicted, observed, rows })
                .into(),
            ..details()
        },
        ..houses()
    }
}

/// Puts `text` in every field that can hold users' text.
pub fn worded(mut summary: Summary, text: &str) -> Summary {
    let details = &mut summary.details;
    let mut fields = vec![&mut summary.source, &mut summary.target, &mut summary.model];
    fields.extend(summary.classes.iter_mut().chain(&mut summary.split.column));
    fields.extend(summary.columns.iter_mut().flat_map(|column| [&mut column.name, &mut column.contents]));
    fields.extend(summary.candidates.iter_mut().flat_map(|model| [&mut model.name, &mut model.settings]));
    fields.extend(summary.decision.iter_mut().map(|rule| &mut rule.positive));
    fields.extend(summary.findings.iter_mut().flat_map(|found| found.columns.iter_mut().chain([&mut found.message])));
    fields.extend(summary.advice.iter_mut().flat_map(|step| step.command.iter_mut().chain([&mut step.message])));
    fields.extend(details.validation_curve.iter_mut().flat_map(|curve| [&mut curve.model, &mut curve.parameter]));
    fields.extend(details.cost_history.iter_mut().flat_map(|history| [&mut history.model, &mut history.cost]));
    fields.extend(details.ranking.iter_mut().map(|ranking| &mut ranking.positive));
    fields.extend(details.segments.iter_mut().flat_map(|segment| [&mut segment.column, &mut segment.condition]));
    fields.extend(details.importance.iter_mut().map(|importance| &mut importance.column));
    fields.extend(details.dependence.iter_mut().flat_map(|on| on.labels.iter_mut().chain([&mut on.column])));
    fields.extend(details.trials.iter_mut().map(|trial| &mut trial.change));
    fields.extend(details.periods.iter_mut().map(|period| &mut period.from));
    if let Some(WorstErrors { columns, rows }) = &mut details.worst_errors {
        fields.extend(columns);
        fields
            .extend(rows.iter_mut().flat_map(|row| row.cells.iter_mut().chain([&mut row.actual, &mut row.predicted])));
    }
    fields.into_iter().for_each(|field| text.clone_into(field));
    summary
}

/// Puts `value` in every field that holds a measurement.
pub fn valued(mut summary: Summary, value: f64) -> Summary {
    let details = &mut summary.details;
    let mut fields: Vec<_> = summary.test.0.values_mut().chain(summary.baseline.0.values_mut()).collect();
    fields.extend(summary.test_interval.values_mut().flatten());
    fields.extend(summary.candidates.iter_mut().map(|model| &mut model.validation_loss));
    fields.extend(summary.advice.iter_mut().flat_map(|step| step.gain.iter_mut().flatten()));
    fields.extend(summary.forecast.iter_mut().flat_map(|forecast| [&mut forecast.low, &mut forecast.high]));
    let points = details.validation_curve.iter_mut().flat_map(|curve| &mut curve.points);
    fields.extend(
        points.chain(&mut details.learning_curve).flat_map(|p| [&mut p.at, &mut p.training, &mut p.validation]),
    );
    fields
        .extend(details.cost_history.iter_mut().flat_map(|h| h.training.iter_mut().chain(&mut h.validation)).flatten());
    fields.extend(details.actual_and_predicted.iter_mut().flatten().chain(details.confusion.iter_mut().flatten()));
    let points = details.ranking.iter_mut().flat_map(|ranking| ranking.points.iter_mut().chain([&mut ranking.chosen]));
    fields.extend(points.flat_map(|p| [&mut p.threshold, &mut p.precision, &mut p.recall, &mut p.false_positive_rate]));
    fields.extend(details.calibration.iter_mut().flat_map(|bin| [&mut bin.predicted, &mut bin.observed]));
    fields.extend(details.segments.iter_mut().flat_map(|segment| [&mut segment.loss, &mut segment.loss_elsewhere]));
    fields.extend(details.importance.iter_mut().flat_map(|column| [&mut column.rise, &mut column.error]));
    fields.extend(details.dependence.iter_mut().flat_map(|on| on.positions.iter_mut().chain(&mut on.predictions)));
    fields.extend(details.trials.iter_mut().flat_map(|trial| &mut trial.gain));
    fields.extend(details.periods.iter_mut().map(|period| &mut period.loss));
    fields.into_iter().for_each(|field| *field = value);
    summary
}

/// Makes every list long.
pub fn swollen(mut summary: Summary) -> Summary {
    fn stretch<T: Clone>(items: &mut Vec<T>, length: usize) {
        *items = items.iter().cycle().take(length).cloned().collect();
    }
    let test_without = Some(summary.test.clone());
    let note = Finding { test_without, ..Finding::note(FindingKind::DominantColumn, "One.").in_columns(["a"; 50]) };
    summary.findings.extend([Finding { severity: Severity::Problem, ..note.clone() }, note]);
    stretch(&mut summary.findings, 200);
    summary.findings.iter_mut().for_each(|finding| finding.lines = (1_000_000..1_001_000).collect());
    summary.findings[0].lines = (2..100_002).collect();
    stretch(&mut summary.columns, 5000);
    stretch(&mut summary.classes, 400);
    stretch(&mut summary.candidates, 100);
    stretch(&mut summary.advice, 100);
    let details = &mut summary.details;
    details.confusion = vec![vec![1.0; summary.classes.len()]; summary.classes.len()];
    stretch(&mut details.actual_and_predicted, 100_000);
    stretch(&mut details.importance, 5000);
    stretch(&mut details.segments, 100);
    stretch(&mut details.trials, 100);
    stretch(&mut details.periods, 1000);
    stretch(&mut details.dependence, 50);
    for dependence in &mut details.dependence {
        stretch(&mut dependence.labels, 50);
        stretch(&mut dependence.predictions, 50);
    }
    if let Some(worst) = &mut details.worst_errors {
        stretch(&mut worst.columns, 20);
        stretch(&mut worst.rows, 20);
        worst.rows.iter_mut().for_each(|row| stretch(&mut row.cells, 20));
    }
    summary
}
