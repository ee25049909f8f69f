//! The report of a fit, as one HTML page.

use maud::{DOCTYPE, html};
use schuss_core::summary::Summary;

use crate::Context;

/// The whole report: one page that needs no other file and no script.
pub fn html(summary: &Summary, context: &Context) -> String {
    let text = crate::terminal(summary, &Context { colour: false, ..context.clone() });
    html! { (DOCTYPE) meta charset="utf-8"; title { (summary.target) } pre { (text) } }.into_string()
}
