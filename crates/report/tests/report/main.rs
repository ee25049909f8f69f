//! Renders made-up summaries, ordinary and extreme.

mod page;
mod plot;
mod samples;
mod terminal;
