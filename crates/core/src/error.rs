//! The one error type.

use std::fmt;
use std::path::Path;

/// The result of anything in schuss that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose move it is after an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The data or a model file cannot be used as it is.
    Data,
    /// An option or a parameter is wrong.
    Usage,
    /// The system could not read or write a file.
    File(std::io::ErrorKind),
    /// The caller cancelled the run.
    Cancelled,
}

/// What went wrong and, where known, what to do about it.
///
/// `Debug` prints the same text as `Display`, so the error reads well when `main` returns it.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), help: None }))
    }

    /// A fault in data or in a model file.
    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// A wrong option or parameter.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// A failure to `action` ("read", "write") the file at `path`.
    pub fn file(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        let text = cause.to_string();
        let reason = text.split(" (os error").next().unwrap_or_default();
        let message = format!("cannot {action} {}: {reason}", path.display());
        Self::new(ErrorKind::File(cause.kind()), message)
    }

    /// Adds what to do about it, in place of any earlier help.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Adds help that names the option closest to `typed`, or else lists the options.
    #[must_use]
    pub fn suggesting<'a>(self, typed: &str, options: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 12;
        let options: Vec<_> = options.into_iter().collect();
        if let Some(near) = closest(typed, options.iter().copied()) {
            return self.with_help(format!("did you mean {near:?}?"));
        }
        let listed: Vec<_> = options.iter().take(LISTED).map(|o| format!("{o:?}")).collect();
        match options.len() {
            0 => self,
            1..=LISTED => self.with_help(format!("choose from {}", listed.join(", "))),
            all => self.with_help(format!("choose from {} and {} more", listed.join(", "), all - LISTED)),
        }
    }

    /// Says where it happened, as in `houses.csv: ...`.
    #[must_use]
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// The kind of fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the help.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

/// The option that `typed` is most likely a misspelling of.
pub fn closest<'a>(typed: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |option: &str| strsim::normalized_damerau_levenshtein(&typed, &option.to_lowercase());
    let scored = options.into_iter().map(|option| (likeness(option), option));
    let best = scored.reduce(|best, next| if next.0 > best.0 { next } else { best });
    best.filter(|(score, _)| *score >= 0.6).map(|(_, option)| option)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "\n  help: {help}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelling_gets_the_near_name_and_anything_else_the_list() {
        let error = || Error::data("no such column");
        let near = error().suggesting("prise", ["area", "price"]);
        assert_eq!(format!("{near:?}"), "no such column\n  help: did you mean \"price\"?");
        let far = error().suggesting("zzz", ["area", "price"]);
        assert_eq!(far.help(), Some("choose from \"area\", \"price\""));
    }
}
