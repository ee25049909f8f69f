//! `schuss inspect`.

use std::path::Path;

use clap::Args;
use schuss::ocr::Reader;
use schuss::report::{printable, text_table};
use schuss::summary::{ColumnUse, count, figure, percent};
use schuss::table::{Profile, TableFile};
use schuss::{AnyModel, Archive, Error, FORMAT_VERSION, MatrixModel, Model, Result, Role, TableModel, WithTarget};
use serde_json::{Value, json};

use crate::applied::{Applied, Opened};
use crate::console::Console;
use crate::input::{Input, Reading};

/// How much of a model that is a single tree is shown.
const TREE_DEPTH: usize = 5;

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub reading: Reading,
}

pub fn run(args: &Inspect, console: &Console) -> Result<()> {
    let path = args.input.first();
    let is_model = path.extension().is_some_and(|ending| ending == "schuss") || Archive::is_model_file(path);
    if is_model && args.input.paths.len() > 1 {
        return Err(Error::usage(format!("{} is a model, so it is inspected alone", path.display())));
    }
    let (text, value) = if is_model {
        model(&Archive::read(path)?, path).map_err(|error| error.within(path.display()))?
    } else {
        console.stage("reading");
        table(&args.reading.options().open(args.input.files(), &console.run())?)
    };
    console.answer(&value, || text)
}

fn model(archive: &Archive, path: &Path) -> Result<(String, Value)> {
    if archive.kind() == Reader::KIND {
        return Ok(crate::ocr::inspect(&Reader::from_archive(archive)?, path));
    }
    Ok(match Opened::new(archive)? {
        Opened::Applied(Applied::Table(model)) => table_model(&model, path),
        Opened::Applied(Applied::Matrix(model)) => match model.model.downcast() {
            Some(agent) => crate::agent::inspect(agent, path),
            None => matrix_model(&model, path),
        },
        Opened::Applied(Applied::Recommender(model)) => crate::recommend::inspect(&model, path),
        Opened::Images(model) => crate::images::inspect(&model, path),
    })
}

fn columns_text(columns: &[ColumnUse]) -> String {
    let row = |column: &ColumnUse| {
        let missing = if column.missing == 0 { String::new() } else { count(column.missing) };
        vec![column.name.clone(), column.kind.to_owned(), missing, column.contents.clone()]
    };
    text_table(
        &["column", "kind", "missing", "contents"],
        &columns.iter().map(row).collect::<Vec<_>>(),
        &[false, false, true, false],
    )
}

fn table(file: &TableFile) -> (String, Value) {
    let table = file.held();
    let columns = schuss::column_uses(table, &file.unlabelled(), &[]);
    let mut text =
        format!("{}: {} rows, {} columns\n\n", printable(table.source()), count(file.rows()), count(columns.len()));
    text += &columns_text(&columns);
    let findings = [schuss::reading_findings(table), schuss::stand_ins(table, None)].concat();
    findings.iter().for_each(|finding| text += &format!("\nnote: {}", printable(&finding.message)));
    (text, json!({"type": "table", "rows": file.rows(), "columns": columns, "findings": findings}))
}

/// A model's type and size in words.
fn contents(model: &AnyModel) -> String {
    let archive = model.to_archive();
    let steps = model.history().map(|history| history.iterations).filter(|&steps| steps > 0);
    let steps = steps.map_or(String::new(), |steps| format!(", {} iterations", count(steps)));
    format!("{} on {} features{steps}", archive.kind().replace('_', " "), count(model.inputs()))
}

fn matrix_model(MatrixModel { model, signature }: &MatrixModel, path: &Path) -> (String, Value) {
    let mut lines =
        vec![format!("{}: a model of a matrix (format {FORMAT_VERSION}): {}", path.display(), contents(model))];
    for (title, items) in [("Columns", &signature.names), ("Classes", &signature.classes)] {
        lines.extend((!items.is_empty()).then(|| format!("{title}: {}", items.join(", "))));
    }
    let value = json!({
        "type": "model",
        "format": FORMAT_VERSION,
        "kind": model.to_archive().kind(),
        "inputs": model.inputs(),
        "classes": model.classes(),
        "signature": signature,
    });
    (Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n"), value)
}

fn table_model(model: &TableModel, path: &Path) -> (String, Value) {
    let column = |profile: &Profile| {
        let (name, kind) = (profile.spec.name.clone(), profile.spec.kind.name());
        ColumnUse { name, kind, used: true, missing: profile.gaps, contents: profile.describe() }
    };
    let columns: Vec<ColumnUse> = model.columns().iter().map(column).collect();
    let rows = model.columns().first().map_or(0, |profile| profile.rows);
    let (outcome, threshold) = (model.outcome(), model.threshold());
    let job = match (outcome, model.role()) {
        (Some(outcome), _) => format!("predicts {:?} ({})", outcome.name(), outcome.task()),
        (None, Role::Clustering) => "clusters rows".to_owned(),
        (None, Role::Detector) => "finds anomalies".to_owned(),
        (None, _) => "gives rows new coordinates".to_owned(),
    };
    let mut lines = vec![format!(
        "{}: a model that {job}, trained on {} rows (format {FORMAT_VERSION})",
        path.display(),
        count(rows)
    )];
    if model.updated_rows() > 0 {
        lines.push(format!("Updated since with {} rows.", count(model.updated_rows())));
    }
    if !model.classes().is_empty() {
        lines.push(format!("Classes: {}", model.classes().join(", ")));
    }
    let positive = model.classes().get(threshold.positive).filter(|_| model.classes().len() == 2);
    lines.extend(
        positive.map(|class| format!("It predicts {class:?} above a probability of {}.", figure(threshold.above))),
    );
    if !model.test_scores().0.is_empty() {
        lines.push(format!("Scores on test rows: {}", model.test_scores()));
    }
    let member = |(name, weight, models): (&str, f64, &[AnyModel])| {
        let copies = if models.len() > 1 { format!("{} × ", models.len()) } else { String::new() };
        vec![name.to_owned(), percent(weight), copies + &contents(&models[0])]
    };
    let members = text_table(
        &["part", "weight", "model"],
        &model.members().map(member).collect::<Vec<_>>(),
        &[false, true, false],
    );
    let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
    let mut text = format!("{}\n\n{}\n\n{}", lines.join("\n"), members.trim_end(), columns_text(&columns));
    if let Ok(tree) = schuss::table_outline(model, TREE_DEPTH) {
        tree.to_string().lines().for_each(|line| text += &format!("\n{}", printable(line)));
    }
    let parts: Vec<Value> = model
        .members()
        .map(|(name, weight, models)| json!({"name": name, "weight": weight, "copies": models.len()}))
        .collect();
    let value = json!({
        "type": "model",
        "format": FORMAT_VERSION,
        "kind": TableModel::KIND,
        "role": model.role(),
        "task": outcome.map(|outcome| outcome.task()),
        "target": outcome.map(|outcome| outcome.name()),
        "classes": model.classes(),
        "threshold": positive.map(|class| json!({"positive": class, "above": threshold.above})),
        "rows": rows,
        "updated_rows": model.updated_rows(),
        "test": model.test_scores(),
        "columns": columns,
        "parts": parts,
    });
    (text, value)
}
