//! `schuss update`.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use clap::Args;
use schuss::diagnose::{agreeing, listed};
use schuss::online::Updater;
use schuss::report::printable;
use schuss::summary::{count, figure};
use schuss::table::read::{Batches, ReadOptions};
use schuss::table::{Table, shorten};
use schuss::{Error, Result, Saved, Value};

use crate::args::setting;
use crate::console::Console;
use crate::doubts::Doubts;
use crate::input::{Input, Reading};
use crate::paths;

pub const EXAMPLES: &str =
    "Examples:\n  schuss update clicks.schuss today.csv\n  tail -n +1 -f clicks.csv | schuss update clicks.schuss -";

#[derive(Args)]
pub struct Update {
    /// The model file: of `fit` with --model sgd, network or bayes, or of `cluster`
    model: PathBuf,
    #[command(flatten)]
    input: Input,
    /// Where to save the updated model [default: MODEL itself]
    #[arg(long, short, value_name = "PATH.schuss")]
    out: Option<PathBuf>,
    /// How many of the latest rows the loss is averaged over
    #[arg(long, value_name = "ROWS", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    window: u32,
    /// How often to save the model meanwhile [default: 60, and for a stream 1]
    #[arg(long, value_name = "SECONDS")]
    checkpoint: Option<u32>,
    /// Change the learning rate or the penalty from now on
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, Value)>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Update, console: &Console) -> Result<()> {
    let Saved::Table(model) = Saved::read(&args.model)? else {
        return Err(Error::data(format!("{} was fitted on a matrix, so it knows no target", args.model.display()))
            .with_help("go on with its partial_fit, or fit on a table with --model sgd, network or bayes"));
    };
    let needed = model.labelled_specs();
    let mut updater = Updater::new(*model, args.window as usize).map_err(|error| error.within(args.model.display()))?;
    args.set.iter().try_for_each(|(name, value)| updater.set(name, value))?;
    let out = args.out.as_deref().map_or(args.model.clone(), |out| paths::model_and_report(Some(out), &args.model).0);
    paths::check_output(&out, &args.input.paths)?;

    let is_stream =
        args.input.paths.iter().any(|path| path == "-" || (path.exists() && !path.is_file() && !path.is_dir()));
    let batches = ReadOptions { live: true, ..args.reading.options() }.batches(
        args.input.files(),
        &needed,
        &[],
        &[],
        &console.run(),
    )?;
    let source = batches.source().to_owned();
    let every = Duration::from_secs(args.checkpoint.unwrap_or(if is_stream { 1 } else { 60 }).into());
    let (doubts, skipped) = Default::default();
    let mut session = Session { updater, out, console, doubts, skipped, place: None, saved: None, shown: 0 };
    let mut result = session.follow(&read_ahead(batches), every);
    // A stream's rows cannot be read again, so what they taught is kept whatever follows.
    if result.is_ok() || is_stream {
        result = session.save().and(result);
    }
    session.warn(&source);
    match (result, &session.saved) {
        (Err(error), None) => Err(error),
        (Err(error), Some(place)) => {
            let out = session.out.display();
            console.warn(&format!("{out} has learnt from the rows up to {place}, so give it only later ones"));
            Err(error)
        }
        (Ok(()), None) => Err(Error::data(format!("{source} has no row to learn from, so the model is unchanged"))),
        (Ok(()), _) => session.conclude(&source),
    }
}

/// The tables as they come. Waiting for one can then end when a checkpoint is due.
fn read_ahead(mut batches: Batches) -> Receiver<Result<Table>> {
    let (sender, tables) = sync_channel(0);
    std::thread::spawn(move || batches.try_for_each(|batch| sender.send(batch)).is_ok());
    tables
}

struct Session<'a> {
    updater: Updater,
    out: PathBuf,
    console: &'a Console,
    doubts: Doubts,
    /// Where the last row is that has been learnt from but not saved, and the last that has been saved.
    place: Option<String>,
    saved: Option<String>,
    /// The rows after which the loss was last shown.
    shown: usize,
    /// For rows without a target, and for those of an unknown label: their number, and the first one's place and text.
    skipped: [(usize, String, String); 2],
}

impl Session<'_> {
    fn follow(&mut self, tables: &Receiver<Result<Table>>, every: Duration) -> Result<()> {
        let mut due = Instant::now() + every;
        loop {
            match tables.recv_timeout(if self.place.is_some() { due - Instant::now() } else { Duration::MAX }) {
                Ok(table) => self.learn(&table?)?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            }
            if Instant::now() >= due {
                self.save()?;
                due = Instant::now() + every;
            }
        }
    }

    fn learn(&mut self, table: &Table) -> Result<()> {
        let left_out = self.updater.learn(table, &self.console.run())?;
        let (model, summary) = (self.updater.model(), self.updater.summary());
        self.doubts.notice_table(model, table);
        if let Some(target) = model.outcome().and_then(|outcome| table.column(outcome.name()).ok()) {
            for &row in &left_out {
                let (rows, place, text) = &mut self.skipped[usize::from(!target.is_gap(row))];
                if *rows == 0 {
                    (*place, *text) = (table.place(row), shorten(&target.text(row), 40));
                }
                *rows += 1;
            }
        }
        if left_out.len() < table.rows() {
            self.place = Some(table.place(table.rows() - 1));
        }
        self.console.stage(&format!("{} rows", count(summary.rows)));
        summary.history.clone().into_iter().for_each(|then| self.show(then.rows, then.loss));
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        if self.place.is_some() {
            self.updater.model().save(&self.out)?;
            self.saved = self.place.take();
            self.show(self.updater.summary().rows, self.updater.summary().window_loss);
        }
        Ok(())
    }

    /// Adds a line to the table of losses. Learning goes on if nobody reads it.
    fn show(&mut self, rows: usize, loss: f64) {
        let (summary, options) = (self.updater.summary(), self.console.options);
        if rows > self.shown && !options.json && !options.quiet {
            let (metric, window) = (summary.metric.replace('_', " "), count(summary.window));
            let heading =
                format!("{:>13}  {metric} over the last {window}, each scored before it was learnt\n", "rows");
            let heading = if self.shown == 0 { &heading } else { "" };
            self.console.print_meanwhile(&format!("{heading}{:>13}  {}", count(rows), figure(loss)));
            self.shown = rows;
        }
    }

    fn warn(&mut self, source: &str) {
        let model = self.updater.model();
        let mut sentences =
            Vec::from_iter(std::mem::take(&mut self.doubts).sentences(source, model.treatment_of_new_categories()));
        let target = model.outcome().map_or("", |outcome| outcome.name());
        for (is_label, (rows, place, text)) in [false, true].into_iter().zip(&self.skipped).filter(|own| own.1.0 > 0) {
            let lack = match is_label {
                true => format!(
                    "a label in {target:?} that the model lacks, such as {text:?} on {place}. Only a new fit can add a class"
                ),
                false => format!("no value for {target:?}, as on {place}"),
            };
            sentences.push(format!(
                "{source}: {} {} left out for having {lack}.",
                count(*rows),
                agreeing(*rows, "row was", "rows were")
            ));
        }
        sentences.iter().for_each(|sentence| self.console.warn(sentence));
    }

    fn conclude(&self, source: &str) -> Result<()> {
        let (summary, console) = (self.updater.summary(), self.console);
        let (rows, metric) = (count(summary.rows), summary.metric.replace('_', " "));
        let noun = agreeing(summary.rows, "row", "rows");
        let mut lines = vec![format!("Learnt   from {rows} {noun} of {source}, at {metric} {}", figure(summary.loss))];
        for (column, labels) in &summary.new_categories {
            let labels = Vec::from_iter(labels.iter().map(|label| shorten(label, 40)));
            lines.push(format!("New      in {column:?}: {}", listed(&labels)));
        }
        lines.push(format!("Saved    {}", self.out.display()));
        let text = lines.iter().fold(String::new(), |text, line| text + "\n" + &printable(line));
        console.announce(summary, || text)
    }
}
