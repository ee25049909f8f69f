//! Reads UTF-8 text in many places at once, on the guess that each line end there ends a row.

use std::io::{BufRead, BufReader, Read};

use schuss_core::Run;

use super::split::{Dialect, count_lines, whole_rows};
use crate::read::source::Source;

/// Whole rows, and the number of lines that they take.
pub(crate) struct Stretch {
    pub text: String,
    pub lines: usize,
    /// Whether it reaches the place where the next one begins.
    is_complete: bool,
}

/// Up to `count` consecutive stretches of about `size` bytes, from the row that begins at `start`.
///
/// They end where the guess fails, and before anything faulty, which reading in order will meet and explain.
pub(crate) fn read(
    source: &Source,
    start: u64,
    dialect: Dialect,
    size: usize,
    count: usize,
    run: &Run,
) -> Vec<Stretch> {
    let guesses = run.map(0..count, |number| {
        let mut bytes = lines_after(source, start + (number * size) as u64, size, number == 0)?;
        let rows = whole_rows(&bytes, dialect, false);
        let is_complete = rows.length == bytes.len();
        bytes.truncate(rows.length);
        let text = String::from_utf8(bytes).ok()?;
        let is_sound = !(text.is_empty() || rows.stray_quotes || memchr::memchr(0, text.as_bytes()).is_some());
        is_sound.then(|| Stretch { lines: count_lines(text.as_bytes()), text, is_complete })
    });
    let mut is_joined = true;
    let joined = |stretch: &Stretch| std::mem::replace(&mut is_joined, stretch.is_complete);
    guesses.into_iter().map_while(|guess| guess).take_while(joined).collect()
}

/// The bytes after the first LF from `offset` on (or all, if `is_first`), up to the first LF from `offset + size` on.
fn lines_after(source: &Source, offset: u64, size: usize, is_first: bool) -> Option<Vec<u8>> {
    const USUAL_LINE: usize = 1024;
    let mut input = BufReader::with_capacity(USUAL_LINE, source.after(offset).take(2 * size as u64));
    let skipped = if is_first { 0 } else { input.skip_until(b'\n').ok()? };
    // With room to spare, the text is not moved when its last line or its grid adds to it.
    let mut bytes = vec![0; size + USUAL_LINE];
    bytes.truncate(size.checked_sub(skipped)?);
    input.read_exact(&mut bytes).ok()?;
    (input.read_until(b'\n', &mut bytes).ok()? > 0 && bytes.ends_with(b"\n")).then_some(bytes)
}
