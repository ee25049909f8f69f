//! Where results go, and commands that a user can paste.

use std::path::{Path, PathBuf};

use schuss::table::read::Files;
use schuss::{Error, Result, StagedFile};

/// The paths of a model and of its report.
pub fn model_and_report(out: Option<&Path>, input: &Path) -> (PathBuf, PathBuf) {
    let unpacked = match input.extension() {
        Some(ending) if ending == "gz" => input.with_extension(""),
        _ => input.to_owned(),
    };
    let stem = unpacked.file_stem().filter(|stem| *stem != "-").unwrap_or("model".as_ref());
    let model = match out {
        Some(out) if out.extension().is_some_and(|ending| ending == "schuss") => out.to_owned(),
        Some(out) if !out.is_dir() => out.with_added_extension("schuss"),
        folder => folder.unwrap_or(Path::new("")).join(stem).with_added_extension("schuss"),
    };
    let report = model.with_extension("html");
    (model, report)
}

/// Fails now, and not after the work, if `output` cannot be written or is one of the `inputs`.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let existing = output.canonicalize().ok();
    // The shell may have put a file on standard input.
    let is_output =
        |input: &PathBuf| if input == "-" { Path::new("/dev/stdin") } else { input }.canonicalize().ok() == existing;
    if existing.is_some() && Files::from_iter(inputs).paths()?.iter().any(is_output) {
        return Err(Error::data(format!(
            "{} is an input, and would be lost if it were the output too",
            output.display()
        ))
        .with_help("give --out another path"));
    }
    StagedFile::new(output).map(drop)
}

/// A `schuss` command with these arguments, quoted for a shell.
pub fn command(arguments: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted =
        |word: &str| match !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%".contains(c)) {
            true => word.to_owned(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        };
    arguments.into_iter().fold("schuss".to_owned(), |line, word| line + " " + &quoted(word.as_ref()))
}
