//! Findings, each with the lines that it is about.

use maud::{Markup, html};
use schuss_core::summary::{Finding, Severity, count};

use super::parts::{cut, message};
use crate::wording::{self, counted};

const MOST_FINDINGS: usize = 12;
const MOST_LINES: usize = 500;
/// More lines than this are folded away.
const FEW_LINES: usize = 30;

/// A section of the problems and one of the notes, each only if there are any.
pub fn sections(findings: &[Finding]) -> Markup {
    let parts =
        [(Severity::Problem, "problems", "Problems", "problem"), (Severity::Note, "notes", "Worth knowing", "note")];
    html! {
        @for (severity, anchor, heading, class) in parts {
            @let chosen = findings.iter().filter(|finding| finding.severity == severity).collect::<Vec<_>>();
            @if !chosen.is_empty() { section id=(anchor) { h2 { (heading) } (articles(&chosen, class, |_| html! {})) } }
        }
    }
}

/// An article of this `class` for each finding, with `more` below its message.
pub fn articles(findings: &[&Finding], class: &str, more: impl Fn(&Finding) -> Markup) -> Markup {
    html! {
        @for finding in findings.iter().take(MOST_FINDINGS) {
            article class=(class) {
                h3 { (wording::finding_title(finding.kind)) }
                p { (message(&finding.message)) }
                (more(finding))
                @if !finding.lines.is_empty() { (lines(&finding.lines)) }
            }
        }
        @if findings.len() > MOST_FINDINGS { p.aside { (cut(MOST_FINDINGS, findings.len())) } }
    }
}

fn lines(lines: &[usize]) -> Markup {
    let listed = wording::listed(lines.iter().map(usize::to_string), MOST_LINES);
    let all = counted(lines.len(), "line");
    html! {
        @match lines.len() {
            1 => p.aside { "Line " (listed) "." },
            ..=FEW_LINES => p.aside { (all) ": " (listed) "." },
            _ => details.aside {
                summary { (all) }
                (listed) "." @if lines.len() > MOST_LINES { " The JSON summary lists all " (count(lines.len())) "." }
            },
        }
    }
}
