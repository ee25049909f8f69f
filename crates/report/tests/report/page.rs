use schuss_core::summary::{Details, Finding, FindingKind, Metric, Summary};
use schuss_report::{Context, html};

use crate::samples::{churn, houses, swollen, valued, worded};

fn page(summary: &Summary) -> String {
    html(summary, &Context::default())
}

#[track_caller]
fn assert_says(summary: &Summary, phrases: &[&str]) {
    let page = page(summary);
    for phrase in phrases {
        assert!(page.contains(phrase), "the page does not say {phrase:?}");
    }
}

#[test]
fn the_verdict_comes_first_and_a_leak_leads_it() {
    let page = page(&churn());
    let order = ["too good to be true", "0.650 to 0.850", "0.412", "Suspected leak", "--drop town", "Learning curve"];
    let places = order.map(|phrase| page.find(phrase).expect(phrase));
    assert!(places.is_sorted(), "{places:?}");
}

#[test]
fn the_model_is_called_better_only_when_its_interval_clears_the_baseline() {
    for (mut summary, metric, baselines) in
        [(houses(), Metric::Rmse, [23.0, 21.0, 17.0]), (churn(), Metric::F1, [0.6, 0.7, 0.9])]
    {
        let verdicts = ["clearly better than", "cannot be told apart", "no better than"];
        for (baseline, verdict) in baselines.into_iter().zip(verdicts) {
            summary.baseline.0.insert(metric, baseline);
            let page = page(&summary);
            assert_eq!(verdicts.into_iter().filter(|said| page.contains(said)).collect::<Vec<_>>(), [verdict]);
        }
    }
}

#[test]
fn captions_give_the_numbers_of_a_regression() {
    assert_says(
        &houses(),
        &[
            "Tried on validation rows: RMSE falls by between 1.00 and 3.00",
            "still fell by 20% in the last step",
            "17.0 to 20.5 with 2,000 rows",
            "lowest, 21.0, where leaves is 8. Both the simplest and the most flexible setting do worse",
            "lowest, 21.6, near iteration 56",
            "highest, 26.0, in that from 2022-01-01",
            "Of 2 changes tried, 1 clearly helped",
            "half are predicted within 50.0 and nine in ten within 90.0",
            "0.500 too high, which chance can explain",
            "17.0 for the lowest third of the predictions, and 84.0 for the highest",
            "clear for 1 of 2 columns",
            "boosting has the lowest RMSE",
        ],
    );
}

#[test]
fn a_slope_in_the_residuals_is_named_though_they_average_zero() {
    let mut summary = houses();
    summary.details.actual_and_predicted = (-30..=30).map(f64::from).map(|value| [2.0 * value, value]).collect();
    assert_says(&summary, &["neither too high nor too low", "their mean is -20.5 for the lowest third"]);
}

#[test]
fn captions_give_the_numbers_of_a_classification() {
    assert_says(
        &churn(),
        &[
            "Of 200 test rows, 180 get the right class",
            "10.0 percentage points from what happened; chance alone would give about 3.0. In 1 of 3 groups",
            "To miss half as many, lower it to 0.200: recall 90% and precision 60%",
            "To halve the false alarms, raise it to 0.600: recall 50% and precision 83%",
            "2 lines: 7 and 40.",
        ],
    );
}

#[test]
fn a_missing_measurement_is_explained_and_one_that_does_not_apply_is_left_out() {
    let bare = |summary| page(&Summary { details: Details::default(), candidates: Vec::new(), ..summary });
    let (regression, classification) = (bare(houses()), bare(churn()));
    for (page, explained, left_out) in [
        (&regression, ["Learning curve", "Predicted against actual", "Importance"], ["Confusion", "Candidates"]),
        (&classification, ["Learning curve", "Confusion matrix", "Calibration"], ["against actual", "Cost by"]),
    ] {
        assert!(!page.contains("<figure"));
        assert!(explained.iter().all(|title| page.contains(&format!("{title}</h3><p>There were too few rows"))));
        assert!(left_out.iter().all(|title| !page.contains(title)));
    }
}

#[test]
fn no_claim_is_made_that_a_finding_undercuts() {
    let mut summary = houses();
    summary.details.segments.clear();
    assert_says(&summary, &["clearly better", "No part of the table has"]);
    summary.findings.push(Finding::problem(FindingKind::NoSignal, "Nothing was found."));
    assert_says(&summary, &["though it may be chance", "They are not looked for"]);
}

#[test]
fn users_text_stays_text() {
    for summary in [houses(), churn()] {
        let page = page(&worded(summary, "\"><u>&\x1b\u{202e}"));
        assert!(page.contains(r"&quot;&gt;&lt;u&gt;&amp;\u{1b}\u{202e}"));
        assert!(!page.contains("<u>") && !page.contains(['\x1b', '\u{202e}']));
    }
}

#[test]
fn any_summary_fits_in_a_megabyte() {
    // A quotation mark takes the most bytes once escaped, and a longer command is left out.
    for summary in [houses(), churn()] {
        let page = page(&worded(swollen(summary), &"\"".repeat(2000)));
        assert!(page.len() < 1_000_000, "{} bytes", page.len());
        assert!(page.contains("of 5,000 are shown") && page.contains("lists all 100,000"));
    }
}

#[test]
fn odd_numbers_never_reach_the_page() {
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 1.0, -1.0, 1e-320] {
        for summary in [houses(), churn()] {
            let page = page(&valued(summary, value));
            let odd = page.split(|c: char| !c.is_alphabetic()).find(|word| word.contains("NaN") || *word == "inf");
            assert_eq!(odd, None, "with {value}");
        }
    }
}
