//! Users' text made safe to print, measured, shortened and aligned.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

/// Text with its control characters written out, so that it cannot move the cursor, restyle a
/// terminal or reorder the words around it.
///
/// ```
/// assert_eq!(schuss_report::printable("a\tb\x1b[2J"), r"a\tb\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    // The ranges are Unicode's line and paragraph separators and its overrides of direction.
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// Printable text of at most `limit` characters. The middle goes, since long names often differ
/// only at their ends.
pub(crate) fn shortened(text: &str, limit: usize) -> String {
    let text = printable(text);
    let length = text.chars().count();
    if length <= limit {
        return text.into_owned();
    }
    let tail = limit / 3;
    let head = limit.saturating_sub(tail + 1);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}

/// A table for a terminal, each line ending in a newline. Cells are made [`printable`] and aligned
/// by the width that they take on screen: to the left, unless `right_aligned` says otherwise.
///
/// ```
/// let rows = [vec!["東京".to_owned(), "7".to_owned()], vec!["Oslo".to_owned(), "12".to_owned()]];
/// let table = schuss_report::text_table(&["city", "gaps"], &rows, &[false, true]);
/// assert_eq!(table, "city  gaps\n東京     7\nOslo    12\n");
/// ```
pub fn text_table(header: &[&str], rows: &[Vec<String>], right_aligned: &[bool]) -> String {
    let header = (!header.is_empty()).then(|| header.iter().map(|cell| printable(cell)).collect());
    let body = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect());
    let lines: Vec<Vec<Cow<str>>> = header.into_iter().chain(body).collect();

    let mut widths = vec![0; lines.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in lines.iter().flat_map(|line| line.iter().enumerate()) {
        widths[column] = widths[column].max(cell.width());
    }

    let mut table = String::new();
    for line in &lines {
        let padded = line.iter().enumerate().map(|(column, cell)| {
            let gap = " ".repeat(widths[column] - cell.width());
            if right_aligned.get(column) == Some(&true) { gap + cell } else { format!("{cell}{gap}") }
        });
        table += padded.collect::<Vec<_>>().join("  ").trim_end_matches(' ');
        table.push('\n');
    }
    table
}
