//! `schuss predict`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use schuss::diagnose::agreeing;
use schuss::recommend::Strangers;
use schuss::summary::count;
use schuss::table::{Footprint, Note, Profile, Table, shorten};
use schuss::{Error, Explanation, Outputs, Result, StagedFile, TableModel};

use crate::applied::{Applied, Opened, pair_columns};
use crate::args::Predict;
use crate::console::Console;
use crate::paths;
use crate::sheet::{Cell, DEFUSED, Lines, StandardOutput};

const TASK_ROWS: usize = 2048;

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

    let inputs = args.input.paths.iter().chain([&args.model]);
    let checked = |out: &Path| paths::check_output(out, inputs).and_then(|()| StagedFile::new(out));
    let mut file = args.out.as_deref().filter(|out| *out != "-").map(checked).transpose()?;
    let as_json = console.options.json && file.is_none();
    let failed = |cause: std::io::Error| {
        Error::file("write", args.out.as_deref().unwrap_or(Path::new("standard output")), &cause)
    };
    let mut out: Box<dyn Write> = match &mut file {
        Some(file) => Box::new(file),
        None => Box::new(StandardOutput::new()),
    };
    let mut pending = match as_json {
        true => {
            Lines { bytes: format!(r#"{{"columns":{},"rows":["#, serde_json::json!(header)).into(), defused: false }
        }
        false => Lines::csv([header.iter().map(|name| Cell::Text(name))].into_iter()).map_err(failed)?,
    };

    let (mut rows, mut doubts) = (0, Doubts { defused: pending.defused, ..Doubts::default() });
    let parts = whole.iter().flat_map(|(model, file)| file.parts().map(|part| model.conform(&part?)));
    let room = Footprint::expected(&specs).applied_rows(options.budget());
    let noticed = batches.iter_mut().flatten().chain(parts).inspect(|batch| {
        batch.iter().for_each(|batch| doubts.notice(&model, batch));
    });
    let mut defused = false;
    for batch in noticed.flat_map(|batch| pieces(batch, room)) {
        let batch = batch?;
        let (outputs, explanation) = model.outputs(&batch, args.explain, &run)?;
        let results = Results { kept: args.keep.len(), classes: model.classes(), outputs, explanation };
        let parts = run.map((0..batch.rows()).step_by(TASK_ROWS), |first| {
            results.lines(&batch, first..batch.rows().min(first + TASK_ROWS), as_json)
        });
        // The header waits for the first rows, so that a file that fails at once prints nothing.
        out.write_all(&std::mem::take(&mut pending.bytes)).map_err(failed)?;
        for (i, part) in parts.into_iter().enumerate() {
            let part = part.map_err(failed)?;
            defused |= part.defused;
            out.write_all(&part.bytes[usize::from(as_json && rows + i == 0)..]).map_err(failed)?;
        }
        rows += batch.rows();
        if args.out.is_some() {
            console.stage(&format!("{} rows", count(rows)));
        }
    }
    pending.bytes.extend(if as_json { &b"]}\n"[..] } else { b"" });
    out.write_all(&pending.bytes).and_then(|()| out.flush()).map_err(failed)?;
    drop(out);
    doubts.defused |= defused;

    batches.into_iter().for_each(|batches| doubts.add_notes(&batches.last_notes()));
    let treatment = if let Applied::Table(model) = &model { model.treatment_of_new_categories() } else { "" };
    doubts.sentences(&source, treatment).for_each(|sentence| console.warn(&sentence));
    let Some(file) = file else { return Ok(()) };
    file.commit()?;
    match console.options.json {
        true => console.print_json(Ok(
            serde_json::json!({"rows": rows, "out": args.out.as_ref().map(|out| out.to_string_lossy())}),
        )),
        false => Ok(()),
    }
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
    fn lines(&self, batch: &Table, rows: std::ops::Range<usize>, as_json: bool) -> std::io::Result<Lines> {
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
        if as_json { Lines::json(cells) } else { Lines::csv(cells) }
    }
}

/// What to warn of at the end, once for each column however many batches it came up in.
#[derive(Default)]
pub struct Doubts {
    /// By columns: the reader's first note, and how many more lines later ones named.
    notes: BTreeMap<(String, Vec<String>), (String, usize)>,
    /// By column: the first unseen category with its line, and the number of such rows.
    unseen: BTreeMap<String, (String, String, usize)>,
    /// The same of numbers far outside the range of training, with the column's profile.
    remote: BTreeMap<String, (Profile, String, String, usize)>,
    /// The users and the items that a recommender does not know.
    strangers: [Strangers; 2],
    defused: bool,
}

impl Doubts {
    fn notice(&mut self, model: &Applied, batch: &Table) {
        if let Applied::Recommender(model) = model {
            model.notice(pair_columns(batch), batch.lines(), &mut self.strangers);
        }
        match model {
            Applied::Table(model) => self.notice_table(model, batch),
            _ => self.add_notes(batch.notes()),
        }
    }

    pub fn notice_table(&mut self, model: &TableModel, batch: &Table) {
        let about_features = |note: &&Note| model.outcome().is_none_or(|outcome| note.columns != [outcome.name()]);
        self.add_notes(batch.notes().iter().filter(about_features));
        for (profile, column) in model.columns().iter().zip(batch.columns()) {
            let rows = profile.unseen_rows(column);
            if let Some(&first) = rows.first() {
                let example = || (shorten(&column.text(first), 40), batch.place(first), 0);
                self.unseen.entry(column.name().to_owned()).or_insert_with(example).2 += rows.len();
            }
            // A model without a target is there to measure how far out a row is.
            let rows = model.outcome().map_or(Vec::new(), |_| profile.remote_rows(column));
            if let Some(&first) = rows.first() {
                let example = || (profile.clone(), shorten(&column.text(first), 40), batch.place(first), 0);
                self.remote.entry(column.name().to_owned()).or_insert_with(example).3 += rows.len();
            }
        }
    }

    fn add_notes<'a>(&mut self, notes: impl IntoIterator<Item = &'a Note>) {
        for note in notes {
            let entry = self.notes.entry((format!("{:?}", note.kind), note.columns.clone()));
            entry.and_modify(|(_, more)| *more += note.lines.len()).or_insert_with(|| (note.message.clone(), 0));
        }
    }

    pub fn sentences(self, source: &str, treatment: &str) -> impl Iterator<Item = String> {
        let notes = self.notes.into_values().map(move |(message, more)| match more {
            0 => format!("{source}: {message}"),
            _ => format!("{source}: {message} So too on {} later lines.", count(more)),
        });
        let unseen = self.unseen.into_iter().map(move |(column, (example, place, rows))| {
            let have = format!("{} {}", count(rows), agreeing(rows, "row has", "rows have"));
            format!("{source}: {have} a category in {column:?} that training did not, such as {example:?} on {place}. {treatment}")
        });
        let remote = self.remote.into_values().map(move |(profile, example, place, rows)| {
            format!("{source}: {}", profile.remote_warning(rows, &example, &place))
        });
        let defused = self.defused.then(|| DEFUSED.to_owned());
        let strangers = Strangers::sentences(&self.strangers).into_iter().map(move |said| format!("{source}: {said}"));
        notes.chain(unseen).chain(remote).chain(strangers).chain(defused)
    }
}
