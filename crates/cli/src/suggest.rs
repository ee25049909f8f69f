//! `schuss suggest`.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use schuss::diagnose::agreeing;
use schuss::recommend::{Log, Person, Recommender};
use schuss::summary::count;
use schuss::table::shorten;
use schuss::{Error, Result, Run, StagedFile};

use crate::args::Reading;
use crate::console::Console;
use crate::paths;
use crate::sheet::{Cell, DEFUSED, Lines, StandardOutput};

pub const EXAMPLES: &str = "Examples:
  schuss suggest ratings.schuss --user 42
  schuss suggest ratings.schuss --all-users -n 5 --out suggestions.csv
  schuss suggest ratings.schuss --ratings mine.csv
  schuss suggest ratings.schuss --like \"Toy Story (1995)\"";

/// About so many rows are made before they are written.
const BATCH_ROWS: usize = 200_000;

#[derive(Args)]
#[command(group(ArgGroup::new("whom").required(true)))]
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
    let inputs = [&args.model].into_iter().chain(&args.ratings);
    let checked = |out: &Path| paths::check_output(out, inputs).and_then(|()| StagedFile::new(out));
    let file = args.out.as_deref().filter(|out| *out != "-").map(checked).transpose()?;
    let (ranker, mut output) = (model.ranker(), Output::new(model, args, file, console)?);
    if !args.like.is_empty() {
        let items = args.like.iter().map(|item| model.require_item(item)).collect::<Result<Vec<_>>>()?;
        let names: Vec<&str> = items.iter().map(|&item| model.items().names()[item].as_str()).collect();
        for (name, _) in names.iter().zip(&items).filter(|&(_, &item)| ranker.item_counts()[item] == 0) {
            console.warn(&format!("item {name:?} is new, so only any features that training had say what is like it"));
        }
        output.write(&names, &ranker.similar(&items, wanted)?, &run)?;
        return output.finish(console);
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
        output.write(names, &ranker.suggest(people, wanted, &run)?, &run)?;
    }
    output.finish(console)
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

/// Rows on their way to standard output or a file, as CSV or JSON.
struct Output<'a> {
    model: &'a Recommender,
    path: &'a Path,
    file: Option<StagedFile>,
    as_json: bool,
    /// Whether the lists belong to items, so that there is no user.
    of_items: bool,
    /// The header, until the first rows are ready.
    pending: Vec<u8>,
    rows: usize,
    defused: bool,
}

impl<'a> Output<'a> {
    fn new(model: &'a Recommender, args: &'a Suggest, file: Option<StagedFile>, console: &Console) -> Result<Self> {
        let mut header = vec!["user", "rank", "item", "score"];
        let of_items = !args.like.is_empty();
        header.extend(of_items.then_some("like"));
        header.extend((!model.titles().is_empty()).then_some("title"));
        let as_json = console.options.json && file.is_none();
        let pending = match as_json {
            true => format!(r#"{{"columns":{},"rows":["#, serde_json::json!(header)),
            false => header.join(",") + "\n",
        };
        let path = args.out.as_deref().filter(|_| file.is_some()).unwrap_or(Path::new("standard output"));
        Ok(Self { model, path, file, as_json, of_items, pending: pending.into(), rows: 0, defused: false })
    }

    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        let header = std::mem::take(&mut self.pending);
        let out: &mut dyn Write = match &mut self.file {
            Some(file) => file,
            None => &mut StandardOutput::new(),
        };
        let written = out.write_all(&header).and_then(|()| out.write_all(bytes)).and_then(|()| out.flush());
        written.map_err(|cause| Error::file("write", self.path, &cause))
    }

    fn write(&mut self, names: &[&str], lists: &[Vec<(usize, f32)>], run: &Run) -> Result<()> {
        let Self { model, as_json, of_items, .. } = *self;
        let parts = run.map(names.chunks(512).zip(lists.chunks(512)), |(names, lists)| {
            let rows = names.iter().zip(lists).flat_map(|(&name, list)| {
                (1..).zip(list).map(move |(rank, &(item, score))| {
                    let (id, title) = (&model.items().names()[item], model.titles().get(item));
                    let (user, like) = if of_items { ("", Some(name)) } else { (name, None) };
                    let cells = [Cell::Text(user), Cell::Count(rank), Cell::Text(id), Cell::Number(score.into())];
                    cells.into_iter().chain(like.into_iter().chain(title.map(String::as_str)).map(Cell::Text))
                })
            });
            (if as_json { Lines::json(rows) } else { Lines::csv(rows) }, lists.iter().map(Vec::len).sum::<usize>())
        });
        for (part, rows) in parts.into_iter().filter(|part| part.1 > 0) {
            let part = part.map_err(|cause| Error::file("write", self.path, &cause))?;
            self.put(&part.bytes[usize::from(as_json && self.rows == 0)..])?;
            (self.rows, self.defused) = (self.rows + rows, self.defused | part.defused);
        }
        Ok(())
    }

    fn finish(mut self, console: &Console) -> Result<()> {
        self.put(if self.as_json { b"]}\n" } else { b"" })?;
        if self.defused {
            console.warn(DEFUSED);
        }
        let Some(file) = self.file else { return Ok(()) };
        file.commit()?;
        match console.options.json {
            true => console.print_json(Ok(serde_json::json!({"rows": self.rows, "out": self.path.to_string_lossy()}))),
            false => Ok(()),
        }
    }
}
