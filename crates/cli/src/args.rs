//! The declaration of every command and option.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use schuss::auto::{Effort, Family};
use schuss::summary::Metric;
use schuss::table::Kind;
use schuss::table::read::{DateOrder, Decimal, Files, ReadOptions};
use schuss::vision::ConvClassifier;
use schuss::{Memory, Params, Task, Value};

/// Classical machine learning: fast, right, and with measured advice.
#[derive(Parser)]
#[command(
    name = "schuss",
    version,
    max_term_width = 110,
    after_help = "Example:\n  schuss fit houses.csv --target price\n  schuss predict houses.schuss new.csv"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Choose, train, test and diagnose a model for a table, or for a folder of images
    #[command(after_help = FIT_EXAMPLE, after_long_help = format!("{}\n{FIT_EXAMPLE}", parameters()))]
    Fit(Fit),
    /// Apply a model to the rows of a table, or to images
    #[command(after_help = "Example:\n  schuss predict houses.schuss new.csv --keep id --out prices.csv")]
    Predict(Predict),
    /// Score a model on new labelled rows, and say what has drifted
    #[command(after_help = "Example:\n  schuss evaluate houses.schuss sold_since.csv")]
    Evaluate(Evaluate),
    /// Go on training a model from new rows, or from a stream
    #[command(after_help = crate::update::EXAMPLES)]
    Update(crate::update::Update),
    /// Show how a table is read, or what a model holds
    #[command(after_help = "Examples:\n  schuss inspect houses.csv\n  schuss inspect houses.schuss")]
    Inspect(Inspect),
    /// Write a model as an ONNX graph, preprocessing included
    #[command(after_help = "Example:\n  schuss export houses.schuss --out houses.onnx")]
    Export(crate::export::Export),
    /// Find segments in a table or topics in documents, by k-means, and describe each
    #[command(after_help = "Examples:\n  schuss cluster customers.csv\n  schuss cluster articles.csv --clusters 5")]
    Cluster(crate::cluster::Cluster),
    /// Reduce a table or documents to a few numbers for each row, by PCA
    #[command(
        after_help = "Examples:\n  schuss reduce penguins.csv --components 2 --colour species\n  schuss predict penguins.schuss penguins.csv"
    )]
    Reduce(crate::reduce::Reduce),
    /// Find the strangest rows of a table, and say what makes them strange
    #[command(after_help = "Examples:\n  schuss anomalies servers.csv\n  schuss anomalies servers.csv --labels failed")]
    Anomalies(crate::anomalies::Anomalies),
    /// Separate sounds that several microphones recorded at once, by ICA
    #[command(after_help = "Example:\n  schuss separate left.wav right.wav --out voices")]
    Separate(crate::separate::Separate),
    /// Choose, train and test a recommender on a log of who rated, clicked or bought what
    #[command(after_help = crate::recommend::EXAMPLES)]
    Recommend(Box<crate::recommend::Recommend>),
    /// List the best items for known or new users, or the items most like another
    #[command(after_help = crate::suggest::EXAMPLES)]
    Suggest(crate::suggest::Suggest),
    /// Read the text in photographs and scans
    #[command(subcommand, after_help = "Example:\n  schuss ocr read photo.jpg")]
    Ocr(crate::ocr::Ocr),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  schuss completions bash > ~/.local/share/bash-completion/completions/schuss")]
    Completions(crate::help::Completions),
    /// Print or write the man pages
    #[command(after_help = "Examples:\n  schuss man | man -l -\n  schuss man --out ~/.local/share/man/man1")]
    Man(crate::help::Pages),
}

const FIT_EXAMPLE: &str = "Examples:\n  schuss fit houses.csv --target price\n  schuss fit houses.csv --target price --model boosting --set leaves=12\n  schuss fit parts/    # images, in a subfolder for each class";

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "General", next_display_order = 900)]
pub struct Common {
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
    /// The seed of every random choice
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// How many threads to use; the results do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Show no progress, and no summary of what was learnt
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct Input {
    /// The table: CSV, TSV, Excel, Parquet, JSON Lines or libsvm; several files or a folder; - for standard input
    #[arg(value_name = "FILE", required = true)]
    pub paths: Vec<PathBuf>,
}

impl Input {
    pub fn files(&self) -> Files {
        self.paths.iter().collect()
    }

    /// The one after which outputs are named.
    pub fn first(&self) -> &Path {
        &self.paths[0]
    }
}

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub input: Input,
    /// The column to predict; required unless FILE is a folder of images
    #[arg(long, short, value_name = "COL")]
    pub target: Option<String>,
    /// Where to save the model; its report goes beside it as .html [default: FILE's stem, in this folder]
    #[arg(long, short, value_name = "PATH.schuss")]
    pub out: Option<PathBuf>,
    /// The kind of model
    #[arg(long, default_value = "auto", value_parser = one_of(Family::ALL, Family::name))]
    pub model: Family,
    /// Fix a parameter of the model; --help lists them
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    pub set: Vec<(String, Value)>,
    /// Whether the target holds amounts or classes [default: decided from the column]
    #[arg(long, value_parser = one_of([Task::Regression, Task::Classification], Task::name))]
    pub task: Option<Task>,
    /// How much work to do
    #[arg(long, default_value = "normal", value_parser = one_of(Effort::ALL, Effort::name))]
    pub effort: Effort,
    /// The score to lead with and, for two classes, to choose the threshold for
    #[arg(long, value_name = "NAME", value_parser = one_of(Metric::ALL, Metric::name))]
    pub metric: Option<Metric>,
    /// Test on the rows of this file, instead of setting some aside
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Test on the latest rows by this column, and validate in that order
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// Keep rows that share a value of this column on one side of every split
    #[arg(long, value_name = "COL")]
    pub group: Option<String>,
    /// Weigh each row by this column
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
}

/// The arguments of every command that learns from a table without a target. Flatten them last.
#[derive(Args)]
pub struct Learning {
    #[command(flatten)]
    pub input: Input,
    /// Where to save the model; its report goes beside it as .html [default: FILE's stem, in this folder]
    #[arg(long, short, value_name = "PATH.schuss")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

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

#[derive(Args)]
pub struct Evaluate {
    /// The model file
    pub model: PathBuf,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the table")]
pub struct Reading {
    /// Leave this column out
    #[arg(long, value_name = "COL")]
    drop: Vec<String>,
    /// Read a column as number, category, text, date or id
    #[arg(long, value_name = "COL=KIND", value_parser = column_kind)]
    kind: Vec<(String, Kind)>,
    /// The character between cells, or "tab"
    #[arg(long, value_name = "CHAR", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// The encoding of a file that is not Unicode, such as windows-1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The first line holds data; columns are called column_1, column_2, ...
    #[arg(long, conflicts_with = "header")]
    no_header: bool,
    /// The first line holds the columns' names
    #[arg(long)]
    header: bool,
    /// The sheet of a workbook, by name or by number from 1
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// One more text that stands for a gap, such as -999
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The decimal mark, where numbers such as 1,234 leave it open
    #[arg(long, value_name = "MARK", value_parser = one_of(Decimal::ALL, Decimal::name))]
    decimal: Option<Decimal>,
    /// The order of day, month and year, where dates such as 03/04/2024 leave it open
    #[arg(long, value_name = "ORDER", value_parser = one_of(DateOrder::ALL, DateOrder::name))]
    date_order: Option<DateOrder>,
    /// The memory to keep within, such as 512MiB; a larger table waits on disk [default: two thirds of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<Memory>,
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            delimiter: self.delimiter,
            encoding: self.encoding.clone(),
            header: (self.header || self.no_header).then_some(self.header),
            sheet: self.sheet.clone(),
            missing: self.missing.clone(),
            kinds: self.kind.clone(),
            drop: self.drop.clone(),
            target: None,
            decimal: self.decimal,
            date_order: self.date_order,
            live: false,
            memory: self.memory,
        }
    }
}

pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .try_map(move |typed| all.into_iter().find(|&choice| name(choice) == typed).ok_or("unknown"))
}

pub fn setting(typed: &str) -> Result<(String, Value), String> {
    let (name, value) = typed.split_once('=').ok_or("expected NAME=VALUE, such as l2=0.1")?;
    Ok((name.trim().to_owned(), Value::parse(value)))
}

fn column_kind(typed: &str) -> Result<(String, Kind), String> {
    let (column, kind) = typed.rsplit_once('=').ok_or("expected COL=KIND, such as zip=category")?;
    let kind = Kind::ALL
        .into_iter()
        .find(|known| known.name() == kind)
        .ok_or("the kinds are number, category, text, date and id")?;
    Ok((column.to_owned(), kind))
}

fn delimiter(typed: &str) -> Result<u8, String> {
    match typed.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        [byte] => Ok(*byte),
        _ => Err("expected one ASCII character, \"tab\" or \"space\"".to_owned()),
    }
}

/// Every parameter that `--set` takes, from the learners' own declarations.
fn parameters() -> String {
    let mut text = "Parameters for --set. Those that are not set are chosen for the table.\n".to_owned();
    for learner in schuss::catalogue::learners().iter().filter(|learner| {
        !schuss::Learner::abilities(*learner).tasks.contains(&Task::Unsupervised) && learner.name() != "one_vs_all"
    }) {
        text += &format!("\n  {}: {}\n", learner.name(), learner.about());
        for spec in learner.specs() {
            text += &format!("    {:<22} {}\n", spec.name, spec.doc);
        }
    }
    text += "\n  For a folder of images:\n    side                   The most pixels along a side; larger images are shrunk. 64 unless set.\n";
    for spec in ConvClassifier::new().specs().iter().filter(|spec| !["width", "channels"].contains(&spec.name)) {
        text += &format!("    {:<22} {}\n", spec.name, spec.doc);
    }
    text + "\n  For any model:\n    degree                 Add polynomial terms up to this degree; not for trees.\n    one_vs_all             Whether to train once for each class against the others.\n"
}
