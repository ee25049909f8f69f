//! `schuss recommend`, and what `schuss evaluate` and `schuss inspect` say of its model.

use std::path::{Path, PathBuf};

use clap::Args;
use schuss::recommend::{
    self, Dataset, Details, Family, Feedback, Log, LogColumns, Measured, Recommended, Recommender,
};
use schuss::report::{printable, text_table};
use schuss::summary::{count, figure};
use schuss::{FORMAT_VERSION, Result};
use serde_json::{Value, json};

use crate::args::one_of;
use crate::console::Console;
use crate::evaluate::Evaluate;
use crate::learning::{Destination, Learning};

pub const EXAMPLES: &str = "Examples:
  schuss recommend ratings.csv --user user --item film --rating stars --items films.csv
  schuss recommend orders.csv --user customer --item product --time date";

#[derive(Args)]
pub struct Recommend {
    /// The column of users' ids
    #[arg(long, value_name = "COL")]
    user: String,
    /// The column of items' ids
    #[arg(long, value_name = "COL")]
    item: String,
    /// The column of ratings, or of 1 for a like and 0 for a dislike [default: each row is a click or a purchase]
    #[arg(long, value_name = "COL")]
    rating: Option<String>,
    /// Without ratings, the column of how many clicks, plays or purchases a row stands for
    #[arg(long, value_name = "COL", conflicts_with = "rating")]
    count: Option<String>,
    /// Test on the latest rows by this column, and validate on those before them
    #[arg(long, value_name = "COL")]
    time: Option<String>,
    /// A table of users: the id, then features
    #[arg(long, value_name = "FILE")]
    users: Option<PathBuf>,
    /// A table of items: the id, then features and perhaps a title
    #[arg(long, value_name = "FILE")]
    items: Option<PathBuf>,
    /// The column of that table to show beside an item's id [default: title or name, or the first text]
    #[arg(long, value_name = "COL", requires = "items")]
    title: Option<String>,
    /// Collaborative filtering, or networks of features and ids
    #[arg(long, default_value = "factors", value_parser = one_of(Family::ALL, Family::name))]
    model: Family,
    /// The length of the lists that are scored
    #[arg(short, value_name = "K", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..=1000))]
    k: u16,
    #[command(flatten)]
    learning: Learning,
}

pub fn run(args: &Recommend, console: &Console) -> Result<()> {
    let Learning { input, out, reading } = &args.learning;
    let inputs: Vec<&PathBuf> = input.paths.iter().chain(&args.users).chain(&args.items).collect();
    let destination = Destination::checked(out.as_deref(), input.first(), &inputs)?;
    console.stage("reading");
    let (run, options) = (console.run(), reading.options());
    let details = |path: &Option<PathBuf>| path.as_ref().map(|path| Details::read(path, &options, &run)).transpose();
    let (users, mut items) = (details(&args.users)?, details(&args.items)?);
    if let Some(title) = &args.title {
        items = items.map(|items| items.with_title(title)).transpose()?;
    }
    let options = users.iter().chain(&items).fold(options, |options, details| details.unused(options));
    let [rating, count, time] = [&args.rating, &args.count, &args.time].map(Clone::clone);
    let columns = LogColumns { rating, count, time, ..LogColumns::new(&args.user, &args.item) };
    let data = Dataset::new(Log::read(input.files(), &columns, &options, &run)?, users.as_ref(), items.as_ref(), &run)?;
    let Recommended { model, summary } =
        recommend::Recommend { model: args.model, k: args.k.into() }.fit(data, &run)?;
    let (archive, next) = ({ model }.to_archive(), summary.examples.first().map(|example| &example.user));
    destination.deliver(&archive, &summary, next.map(|user| destination.suggest_command(user)), console)
}

pub fn evaluate(model: &Recommender, args: &Evaluate, console: &Console) -> Result<()> {
    let (run, k) = (console.run(), recommend::Recommend::default().k);
    console.stage("scoring");
    let columns = LogColumns { time: None, ..model.columns().clone() };
    let log = Log::read(args.input.files(), &columns, &args.reading.options(), &run)?;
    let (findings, rows) = (log.findings().to_vec(), log.rows().count());
    let Measured { scores, intervals, ranked_users } = model.evaluate(log, k, &run)?;
    let value = json!({"rows": rows, "k": k, "test": scores, "test_interval": intervals, "findings": findings});
    if console.options.json {
        return console.print_json(&value);
    }
    findings.iter().for_each(|finding| console.warn(&finding.message));
    let text = |number: &Value| number.as_f64().map(figure).unwrap_or_default();
    let row = |(name, score): (&String, &Value)| {
        let ends =
            value["test_interval"][name].as_array().map(|ends| format!("{} to {}", text(&ends[0]), text(&ends[1])));
        vec![name.clone(), text(score), ends.unwrap_or_default()]
    };
    let lines: Vec<_> = value["test"].as_object().into_iter().flatten().map(row).collect();
    let table = text_table(&["score", "model", "95% interval"], &lines, &[false, true, false]);
    console.print(&format!("{} rows, and lists of {k} for {} users\n\n{table}", count(rows), count(ranked_users)))
}

pub fn inspect(model: &Recommender, path: &Path) -> (String, Value) {
    let (ranker, columns) = (model.ranker(), model.columns());
    let (rows, users, items) = (ranker.pairs().len(), ranker.pairs().users(), ranker.pairs().items());
    let new_users = ranker.pairs().user_counts().iter().filter(|&&pairs| pairs == 0).count();
    let new_items = ranker.item_counts().iter().filter(|&&pairs| pairs == 0).count();
    let (learnt, predicts) = match ranker.feedback() {
        Feedback::Ratings => ("ratings", "a rating"),
        Feedback::Likes => ("likes and dislikes", "the probability of a like"),
        Feedback::Implicit => ("interactions", "a preference, higher for a likelier choice"),
    };
    let lines = [
        format!("{}: a recommender, trained on {} {learnt} (format {FORMAT_VERSION})", path.display(), count(rows)),
        format!("Model: {}", model.about()),
        format!("Predicts: {predicts}"),
        format!("Users: {} in column {:?}, of which {} are new", count(users), columns.user, count(new_users)),
        format!("Items: {} in column {:?}, of which {} are new", count(items), columns.item, count(new_items)),
    ];
    let value = json!({
        "type": "model",
        "format": FORMAT_VERSION,
        "kind": Recommender::KIND,
        "feedback": ranker.feedback(),
        "model": model.about(),
        "columns": columns,
        "rows": rows,
        "users": users,
        "items": items,
        "new_users": new_users,
        "new_items": new_items,
    });
    (Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n"), value)
}
