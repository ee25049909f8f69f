//! Terminal text, plots and HTML reports for schuss, drawn from the plain data of
//! [`schuss_core::summary`].

mod anomalies;
mod ceiling;
mod clusters;
mod page;
pub mod plot;
mod recommender;
mod screen;
mod terminal;
mod text;
mod wording;

pub use ceiling::{ceiling_plot, ceiling_table};
pub use page::html;
pub use terminal::{terminal, terminal_evaluation};
pub use text::{printable, text_table};

/// A summary of what a command learnt, which is shown as JSON, as terminal text or as a page.
pub trait Report: serde::Serialize {
    /// The short text for a terminal, ending in a newline.
    fn terminal(&self, context: &Context) -> String;

    /// One page of under 1 MB that needs no other file and no script.
    fn html(&self, context: &Context) -> String;
}

impl Report for schuss_core::summary::Summary {
    fn terminal(&self, context: &Context) -> String {
        terminal(self, context)
    }

    fn html(&self, context: &Context) -> String {
        html(self, context)
    }
}

/// What a summary does not know: where its files went, and what it is shown on.
///
/// The default suits a call from Rust or Python: no paths, 80 columns and no colour.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Where the model was saved.
    pub model_path: Option<String>,
    /// Where the page was saved.
    pub report_path: Option<String>,
    /// What to type next, such as `schuss predict titanic.schuss new.csv`.
    pub next_command: Option<String>,
    /// The terminal's number of columns; 0 means 80.
    pub width: usize,
    /// Whether terminal text is styled with ANSI codes.
    pub colour: bool,
}
