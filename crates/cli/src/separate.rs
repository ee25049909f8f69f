//! `schuss separate`.

use std::path::{Path, PathBuf};

use clap::Args;
use schuss::audio::Recording;
use schuss::decompose::Projection;
use schuss::discover::{self, Separation};
use schuss::summary::{Finding, FindingKind};
use schuss::{Error, Model, Result, Saved, make_folder};

use crate::console::Console;
use crate::learning::Destination;
use crate::paths;

/// The model's file in the folder; its report goes beside it.
const MODEL: &str = "unmixing.schuss";

#[derive(Args)]
pub struct Separate {
    /// WAV files of one scene from several microphones, or one with several channels; - for standard input
    #[arg(required = true, value_name = "MIX.wav")]
    files: Vec<PathBuf>,
    /// The folder for source_1.wav and so on, the model and its report
    #[arg(long, short, value_name = "FOLDER")]
    out: PathBuf,
    /// How many sources there are [default: one for each channel that differs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    sources: Option<u16>,
    /// Learn nothing, but apply this model of the same microphones in the same places
    #[arg(long, value_name = "PATH.schuss", conflicts_with = "sources")]
    model: Option<PathBuf>,
}

pub fn run(args: &Separate, console: &Console) -> Result<()> {
    console.stage("reading");
    let (run, folder) = (console.run(), &args.out);
    let recordings: Vec<Recording> = args.files.iter().map(Recording::read).collect::<Result<_>>()?;
    let mut separation = match &args.model {
        Some(path) => Separation::by(projection(path)?, &recordings, &run)?,
        None => discover::Separate { sources: args.sources.map(usize::from) }.fit_with(&recordings, &run)?,
    };

    make_folder(folder)?;
    let model = folder.join(MODEL);
    let destination = Destination::checked(Some(&model), &model, &args.files.iter().collect::<Vec<_>>())?;
    let older = folder.join(format!("source_{}.wav", separation.sources.len() + 1));
    if older.exists() {
        let message =
            format!("{} and any after it are from an earlier run, and were left as they are.", older.display());
        separation.summary.findings.push(Finding::note(FindingKind::Reading, message));
    }
    separation.save_sources(folder)?;
    let next = paths::command(["separate", "new.wav", "--model", &model.display().to_string(), "--out", "new"]);
    destination.deliver(&separation.model.to_archive(), &separation.summary, Some(next), console)
}

fn projection(path: &Path) -> Result<Projection> {
    let found = match Saved::read(path)? {
        Saved::Matrix(model) => model.downcast::<Projection>().cloned(),
        _ => None,
    };
    found.ok_or_else(|| Error::data(format!("{} is not a model from schuss separate", path.display())))
}
