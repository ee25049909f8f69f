//! `schuss predict`.

use std::path::PathBuf;

use clap::Args;
use schuss::summary::count;
use schuss::table::{Footprint, Table};
use schuss::{Error, Explanation, Outputs, Result};

use crate::applied::{Applied, Opened};
use crate::console::Console;
use crate::doubts::Doubts;
use crate::input::{Input, Reading};
use crate::sheet::{Cell, Format, Lines, Sheet};

const TASK_ROWS: usize = 2048;

#[derive(Args)]
pub struct Predict {
    /// The model file
    pub model: PathBuf,
    #[command(flatten)]
    pub input: Input,
    /// Copy this column of the table into the output
    #[arg(long, value_name = "COL")]
    pub keep: Vec<String>,
    /// Add each column's effect; with the base they add up to the predicted number, log-odds or anomaly score
    #[arg(long)]
    pub explain: bool,
    /// Write the CSV to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

pub fn run(args: &Predict, console: &Console) -> Result<()> {
    let model = match Opened::read(&args.model)? {
        Opened::Applied(model) => model,
        Opened::Images(model) => return crate::images::predict(&model, args, console),
    };
    let (run, options) = (console.run(), args.reading.options());
    let ((specs, target), mut whole, mut batches) = (model.specs(), None, None);
    let (source, kept): (String, Vec<String>) = if let Some(model) = model.nameless() {
        if !args.keep.is_empty() {
            return Err(Error::usage("--keep needs a model that knows its columns' names"));
        }
        let file = whole.insert((model, options.open(args.input.files(), &run)?));
        (model.conform(file.1.held())?.source().to_owned(), Vec::new())
    } else {
        let verbatim = [args.keep.clone(), model.id_columns()].concat();
        let batches = batches.insert(options.batches(args.input.files(), &specs, &target, &verbatim, &run)?);
        (batches.source().to_owned(), batches.verbatim_names().take(args.keep.len()).map(str::to_owned).collect())
    };
    let header = header(kept, model.header(args.explain, &run)?)?;
    let mut sheet = Sheet::new(args.out.as_deref(), args.input.paths.iter().chain([&args.model]), &header, console)?;

    let (format, mut doubts) = (sheet.format(), Doubts::default());
    let parts = whole.iter().flat_map(|(model, file)| file.parts().map(|part| model.conform(&part?)));
    let room = Footprint::expected(&specs).applied_rows(options.budget());
    let noticed = batches.iter_mut().flatten().chain(parts).inspect(|batch| {
        batch.iter().for_each(|batch| doubts.notice(&model, batch));
    });
    for batch in noticed.flat_map(|batch| pieces(batch, room)) {
        let batch = batch?;
        let (outputs, explanation) = model.outputs(&batch, args.explain, &run)?;
        let results = Results { kept: args.keep.len(), classes: model.classes(), outputs, explanation };
        let parts = run.map((0..batch.rows()).step_by(TASK_ROWS), |first| {
            results.lines(&batch, first..batch.rows().min(first + TASK_ROWS), format)
        });
        parts.into_iter().try_for_each(|lines| sheet.add(lines))?;
        if args.out.is_some() {
            console.stage(&format!("{} rows", count(sheet.rows())));
        }
    }
    sheet.finish()?;

    batches.into_iter().for_each(|batches| doubts.add_notes(&batches.last_notes()));
    let treatment = if let Applied::Table(model) = &model { model.treatment_of_new_categories() } else { "" };
    doubts.sentences(&source, treatment).for_each(|sentence| console.warn(&sentence));
    Ok(())
}

/// A batch in tables of at most so many rows, since its features may take far more memory than its text.
fn pieces(batch: Result<Table>, most: usize) -> Vec<Result<Table>> {
    match batch {
        Ok(batch) if batch.rows() > most => {
            Vec::from_iter(0..batch.rows()).chunks(most).map(|rows| Ok(batch.take(rows))).collect()
        }
        other => vec![other],
    }
}

fn header(kept: Vec<String>, own: Vec<String>) -> Result<Vec<String>> {
    match kept.iter().find(|name| own.contains(name)) {
        Some(name) => Err(Error::usage(format!("cannot keep {name:?}: the output has its own column of that name"))
            .with_help("rename it in the table")),
        None => Ok([kept, own].concat()),
    }
}

/// What the model says of one batch.
struct Results<'a> {
    kept: usize,
    classes: &'a [String],
    outputs: Outputs,
    explanation: Option<Explanation>,
}

impl Results<'_> {
    fn lines(&self, batch: &Table, rows: std::ops::Range<usize>, format: Format) -> Lines {
        let kept: Vec<Vec<String>> =
            rows.clone().map(|row| batch.verbatim().take(self.kept).map(|column| column.text(row)).collect()).collect();
        let cells = rows.zip(&kept).map(|(row, kept)| {
            let own = (0..self.outputs.numbers.columns()).map(move |column| self.outputs.numbers.get(row, column));
            let class = self.outputs.classes.as_ref().map(|classes| self.classes[classes[row]].as_str());
            let effects = self
                .explanation
                .iter()
                .flat_map(move |all| [all.base(row)].into_iter().chain(all.effects(row).iter().copied()));
            let numbers = own.chain(effects);
            kept.iter().map(String::as_str).chain(class).map(Cell::Text).chain(numbers.map(Cell::Number))
        });
        format.lines(cells)
    }
}
