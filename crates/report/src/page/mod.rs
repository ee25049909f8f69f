//! Reports, each as one HTML page: the frame that they share, and that of a fit.
//!
//! Every list and every piece of users' text is cut to a fixed length, which bounds the page's size.

pub mod anomalies;
mod classes;
pub mod clusters;
mod columns;
mod curves;
mod errors;
mod findings;
mod images;
mod parts;
mod reader;
pub mod recommender;
mod reduction;
mod reliance;
mod scores;
mod trials;
mod unmixing;
mod verdict;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use schuss_core::Task;
use schuss_core::summary::Summary;

use crate::Context;
use crate::text::{printable, shortened};
use crate::wording::{self, counted, name};

/// A part of the evidence: its anchor, its name in the contents, its heading and its body.
type Section = (&'static str, &'static str, &'static str, Markup);

/// The whole report: one page of under 1 MB that needs no other file and no script.
pub fn html(summary: &Summary, context: &Context) -> String {
    let title = format!("Predicting {}", name(&summary.target));
    page(&title, &subject(summary), verdict::verdict(summary), sections(summary), context)
}

/// A page with the `verdict` at its top, and below it those `sections` that are not empty.
fn page(
    title: &str,
    subject: &str,
    verdict: Markup,
    sections: impl IntoIterator<Item = Section>,
    context: &Context,
) -> String {
    let sections: Vec<_> = sections.into_iter().filter(|section| !section.3.0.is_empty()).collect();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width,initial-scale=1";
                // Without an icon of its own, a page that is served makes the browser ask for one.
                link rel="icon" href="data:,";
                title { (title) " · schuss" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    p.eyebrow { "schuss report" }
                    h1 { (title) }
                    p.aside { (subject) }
                }
                main {
                    (verdict)
                    nav aria-label="The evidence" {
                        @for (anchor, short, _, _) in &sections { a href={"#" (anchor)} { (short) } " " }
                    }
                    @for (anchor, _, heading, body) in &sections {
                        section id=(anchor) { h2 { (heading) } .figures { (body) } }
                    }
                }
                footer { (closing(context)) }
            }
        }
    };
    page.into_string()
}

fn sections(summary: &Summary) -> [Section; 6] {
    let learning = html! {
        (curves::learning(summary))
        @if summary.details.images.is_none() {
            (curves::validation(summary))
            (curves::cost(summary))
            (curves::periods(summary))
            (trials::remedies(summary))
        }
    };
    let mistakes = html! {
        @if summary.task == Task::Classification {
            (classes::confusion(summary))
            (classes::calibration(summary))
            (classes::ranking(summary))
        } @else {
            (errors::residuals(summary))
        }
        @if let Some(images) = &summary.details.images {
            (images::worst(images))
        } @else {
            (errors::worst(summary))
            (errors::segments(summary))
        }
    };
    let of_table = |markup: Markup| {
        if summary.details.images.is_some() {
            html! {}
        } else {
            markup
        }
    };
    let reliance = html! { (reliance::importance(summary)) (reliance::dependence(summary)) };
    [
        ("scores", "Scores", "All the scores", scores::table(summary)),
        ("learning", "Learning", "What limits the model", learning),
        ("errors", "Errors", "Where it goes wrong", mistakes),
        ("reliance", "Importance", "What it relies on", of_table(reliance)),
        ("candidates", "Candidates", "The models that were compared", trials::candidates(summary)),
        (
            "columns",
            "Columns",
            "How each column was read",
            of_table(columns::table(&summary.columns, Some(&summary.target))),
        ),
    ]
}

fn subject(summary: &Summary) -> String {
    let outcome = match summary.classes.len() {
        0 => "A number".to_owned(),
        classes => format!("One of {}", counted(classes, "class")),
    };
    format!("{outcome}, from {}", wording::material(summary))
}

fn closing(context: &Context) -> Markup {
    html! {
        @if let Some(path) = &context.model_path { p { "The model is saved as " code { (shortened(path, 300)) } "." } }
        @if let Some(command) = &context.next_command { p { "To use it:" } pre { (printable(command)) } }
        p.aside { "Made by schuss " (env!("CARGO_PKG_VERSION")) ". This page quotes from the data." }
    }
}
