use schuss_core::summary::{Evaluation, Finding, FindingKind};
use schuss_report::{Context, terminal, terminal_evaluation};
use unicode_width::UnicodeWidthStr;

use crate::samples::{churn, houses, swollen, worded};

fn saved() -> Context {
    Context {
        model_path: Some("houses.schuss".into()),
        report_path: Some("houses.html".into()),
        next_command: Some("schuss predict houses.schuss new.csv".into()),
        ..Context::default()
    }
}

#[test]
fn a_healthy_fit_reads_at_a_glance() {
    let expected = "\
Predicting \"price\" (a number) from 2 columns and 1,000 rows of houses.csv

Score    RMSE 20.0 (95% interval 18.0 to 22.0)
         against 80.0 for always predicting the mean
Tested   on the latest 200 rows by \"sold\"
Model    a blend of boosting (60%) and linear (40%)

Problems none found
Note     code names rows, and is not learnt from.

Try      Leave out town, which only adds noise.
         schuss fit houses.csv --target price --drop town
";
    assert_eq!(terminal(&houses(), &Context::default()), expected);
    let files = "\nSaved    houses.schuss\nReport   houses.html\nNext     schuss predict houses.schuss new.csv\n";
    assert_eq!(terminal(&houses(), &saved()), [expected, files].concat());
}

#[test]
fn a_leak_leads_once_beside_the_score_without_it() {
    let text = terminal(&churn(), &saved());
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[2].starts_with("Leak?    closed is") && lines[4].contains("F1 0.750"), "{text}");
    assert_eq!(lines[5].trim(), "F1 0.412 without \"closed\"");
    assert_eq!(text.matches("closed is").count(), 1);
}

#[test]
fn long_lists_are_cut_with_a_pointer_to_the_report() {
    let text = terminal(&swollen(churn()), &saved());
    assert!(text.lines().count() < 35 && text.contains("more notes in the report"), "{text}");
}

#[test]
fn lines_fit_the_width_and_users_text_cannot_act() {
    let mut summary = worded(churn(), &"東京\x1b[2J\r".repeat(30));
    summary.advice[0].command = Some("schuss \x07".into());
    for width in [30, 60, 100] {
        let text = terminal(&summary, &Context { width, ..Context::default() });
        assert!(text.lines().all(|line| line.width() <= width), "{text}");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    }
}

#[test]
fn colour_changes_no_word() {
    let coloured = terminal(&churn(), &Context { colour: true, ..saved() });
    let codes = ["\x1b[0m", "\x1b[1m", "\x1b[1;31m", "\x1b[36m"];
    assert!(codes.iter().all(|code| coloured.contains(code)));
    assert_eq!(codes.iter().fold(coloured, |text, code| text.replace(code, "")), terminal(&churn(), &saved()));
}

#[test]
fn an_evaluation_lists_every_score_and_the_drift() {
    let fit = houses();
    let evaluation = Evaluation {
        source: "new.csv".into(),
        target: fit.target,
        task: fit.task,
        rows: 50,
        test: fit.test,
        test_interval: fit.test_interval,
        baseline: fit.baseline,
        findings: vec![Finding::problem(FindingKind::Drift, "area has grown.")],
    };
    let expected = "\
Predicting \"price\" on 50 rows of new.csv

      score    95% interval  baseline
RMSE   20.0    18.0 to 22.0      80.0
MAE    15.0    14.0 to 16.0      60.0
R²    0.940  0.920 to 0.960         0

Problem  area has grown.
";
    assert_eq!(terminal_evaluation(&evaluation, &Context::default()), expected);
}
