//! The list of commands, and the options that all have. Each command's own are declared in its file.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use schuss::Value;

use crate::{
    anomalies, cluster, evaluate, export, fit, help, inspect, ocr, predict, recommend, reduce, separate, suggest,
    update,
};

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
    #[command(after_help = fit::EXAMPLES, after_long_help = format!("{}\n{}", fit::parameters(), fit::EXAMPLES))]
    Fit(fit::Fit),
    /// Apply a model to the rows of a table, or to images
    #[command(after_help = "Example:\n  schuss predict houses.schuss new.csv --keep id --out prices.csv")]
    Predict(predict::Predict),
    /// Score a model on new labelled rows, and say what has drifted
    #[command(after_help = "Example:\n  schuss evaluate houses.schuss sold_since.csv")]
    Evaluate(evaluate::Evaluate),
    /// Go on training a model from new rows, or from a stream
    #[command(after_help = update::EXAMPLES)]
    Update(update::Update),
    /// Show how a table is read, or what a model holds
    #[command(after_help = "Examples:\n  schuss inspect houses.csv\n  schuss inspect houses.schuss")]
    Inspect(inspect::Inspect),
    /// Write a model as an ONNX graph, preprocessing included
    #[command(after_help = "Example:\n  schuss export houses.schuss --out houses.onnx")]
    Export(export::Export),
    /// Find segments in a table or topics in documents, by k-means, and describe each
    #[command(after_help = "Examples:\n  schuss cluster customers.csv\n  schuss cluster articles.csv --clusters 5")]
    Cluster(cluster::Cluster),
    /// Reduce a table or documents to a few numbers for each row, by PCA
    #[command(
        after_help = "Examples:\n  schuss reduce penguins.csv --components 2 --colour species\n  schuss predict penguins.schuss penguins.csv"
    )]
    Reduce(reduce::Reduce),
    /// Find the strangest rows of a table, and say what makes them strange
    #[command(after_help = "Examples:\n  schuss anomalies servers.csv\n  schuss anomalies servers.csv --labels failed")]
    Anomalies(anomalies::Anomalies),
    /// Separate sounds that several microphones recorded at once, by ICA
    #[command(after_help = "Example:\n  schuss separate left.wav right.wav --out voices")]
    Separate(separate::Separate),
    /// Choose, train and test a recommender on a log of who rated, clicked or bought what
    #[command(after_help = recommend::EXAMPLES)]
    Recommend(Box<recommend::Recommend>),
    /// List the best items for known or new users, or the items most like another
    #[command(after_help = suggest::EXAMPLES)]
    Suggest(suggest::Suggest),
    /// Read the text in photographs and scans
    #[command(subcommand, after_help = "Example:\n  schuss ocr read photo.jpg")]
    Ocr(ocr::Ocr),
    /// Print a script that completes commands and options in a shell
    #[command(after_help = "Example:\n  schuss completions bash > ~/.local/share/bash-completion/completions/schuss")]
    Completions(help::Completions),
    /// Print or write the man pages
    #[command(after_help = "Examples:\n  schuss man | man -l -\n  schuss man --out ~/.local/share/man/man1")]
    Man(help::Pages),
}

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
