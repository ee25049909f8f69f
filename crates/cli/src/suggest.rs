//! `schuss suggest`.

use std::collections::HashMap;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use schuss::diagnose::agreeing;
use schuss::recommend::{Log, Person, Recommender};
use schuss::summary::count;
use schuss::table::shorten;
use schuss::{Result, Run};

use crate::console::Console;
use crate::input::Reading;
use crate::sheet::{Cell, Sheet};

pub const EXAMPLES: &str = "Examples:
  schuss suggest ratings.schuss --user 42
  schuss suggest ratings.schuss --all-users -n 5 --out suggestions.csv
  schuss suggest ratings.schuss --ratings mine.csv
  schuss suggest ratings.schuss --like \"Toy Story (1995)\"";

/// About so many rows are made before they are written.
const BATCH_ROWS: usize = 200_000;

#[derive(Args)]
#[command(group(ArgGroup::new("whom").required(true)))]
// The usual line puts MODEL last, where --user would take it for one more id.
#[command(
    override_usage = "schuss suggest [OPTIONS] <MODEL> <--user <ID>...|--all-users|--ratings <FILE>|--like <ITEM>...>"
)]
pub struct Suggest {
    /// The model file of `schuss recommend`
    model: PathBuf,
    /// Suggest items to these users
    #[arg(long, value_name = "ID", num_args = 1.., group = "whom", allow_negative_numbers = true)]
    user: Vec<String>,
    /// Suggest items to every user of training
    #[arg(long, group = "whom")]
    all_users: bool,
    /// Suggest items to the users of this table of new ratings or clicks, which has the log's columns; without the
    /// user's column it is one new user's
    #[arg(long, value_name = "FILE", group = "whom")]
    ratings: Option<PathBuf>,
    /// List the items most like these, given by id or title
    #[arg(long, value_name = "ITEM", num_args = 1.., group = "whom", allow_negative_numbers = true)]
    like: Vec<String>,
    /// How many items to list for each
    #[arg(short, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    n: u32,
    /// Rank every item by its prediction, and not only the likely choices
    #[arg(long, conflicts_with = "like")]
    every_item: bool,
    /// Write the CSV to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Suggest, console: &Console) -> Result<()> {
    let (model, run, wanted) = (Recommender::load(&args.model)?, console.run(), args.n as usize);
    let model = &if args.every_item { model.ranking_every_item() } else { model };
    let (ranker, mut header) = (model.ranker(), vec!["user", "rank", "item", "score"]);
    header.extend((!args.like.is_empty()).then_some("like"));
    header.extend((!model.titles().is_empty()).then_some("title"));
    let mut sheet = Sheet::new(args.out.as_deref(), [&args.model].into_iter().chain(&args.ratings), &header, console)?;
    if !args.like.is_empty() {
        let items = args.like.iter().map(|item| model.require_item(item)).collect::<Result<Vec<_>>>()?;
        let names: Vec<&str> = items.iter().map(|&item| model.items().names()[item].as_str()).collect();
        for (name, _) in names.iter().zip(&items).filter(|&(_, &item)| ranker.item_counts()[item] == 0) {
            console.warn(&format!("item {name:?} is new, so only any features that training had say what is like it"));
        }
        write(&mut sheet, model, (&names, true), &ranker.similar(&items, wanted)?, &run)?;
        return sheet.finish();
    }
    let log = args
        .ratings
        .as_ref()
        .map(|path| Log::read_new(path, model.columns(), &args.reading.options(), &run))
        .transpose()?;
    let (names, people): (Vec<&str>, Vec<Person<'_>>) = match &log {
        Some(log) => folded_in(model, log, console, &run)?,
        None => {
            args.user.iter().filter_map(|user| model.doubt_about(user)).for_each(|doubt| console.warn(&doubt));
            let users = if args.all_users { model.users().names() } else { &args.user };
            users.iter().map(|user| (user.as_str(), ranker.person(model.users().find(user)))).unzip()
        }
    };
    let step = BATCH_ROWS.div_ceil(wanted);
    for (names, people) in names.chunks(step).zip(people.chunks(step)) {
        write(&mut sheet, model, (names, false), &ranker.suggest(people, wanted, &run)?, &run)?;
    }
    sheet.finish()
}

fn folded_in<'a>(
    model: &'a Recommender,
    log: &'a Log,
    console: &Console,
    run: &Run,
) -> Result<(Vec<&'a str>, Vec<Person<'a>>)> {
    log.findings().iter().for_each(|finding| console.warn(&finding.message));
    let (mut names, mut pairs) = (Vec::new(), HashMap::<&str, Vec<_>>::new());
    for (user, item, value) in log.rows() {
        names.extend((!pairs.contains_key(user)).then_some(user));
        pairs.entry(user).or_default().push((item, value));
    }
    let folded = run.try_map(&names, |&user| model.fold_in(log.has_users().then_some(user), &pairs[user], run))?;
    let (people, unknown): (Vec<_>, Vec<_>) = folded.into_iter().unzip();
    if let unknown @ [first, ..] = &unknown.concat()[..] {
        let have = agreeing(unknown.len(), "row has an unknown item and was", "rows have an unknown item and were");
        console.warn(&format!("{} {have} left out, such as {:?}", count(unknown.len()), shorten(first, 40)));
    }
    Ok((names, people))
}

/// Writes a list for each of the `names`, which are of items if `of_items` and else of users.
fn write(
    sheet: &mut Sheet<'_>,
    model: &Recommender,
    (names, of_items): (&[&str], bool),
    lists: &[Vec<(usize, f32)>],
    run: &Run,
) -> Result<()> {
    let format = sheet.format();
    let parts = run.map(names.chunks(512).zip(lists.chunks(512)), |(names, lists)| {
        format.lines(names.iter().zip(lists).flat_map(|(&name, list)| {
            (1..).zip(list).map(move |(rank, &(item, score))| {
                let (id, title) = (&model.items().names()[item], model.titles().get(item));
                let (user, like) = if of_items { ("", Some(name)) } else { (name, None) };
                let cells = [Cell::Text(user), Cell::Count(rank), Cell::Text(id), Cell::Number(score.into())];
                cells.into_iter().chain(like.into_iter().chain(title.map(String::as_str)).map(Cell::Text))
            })
        }))
    });
    parts.into_iter().try_for_each(|lines| sheet.add(lines))
}
