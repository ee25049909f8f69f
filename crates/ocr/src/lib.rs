//! Photo OCR: finding and reading text in photographs and scans, with networks trained on artificial data.

mod alphabet;
mod ctc;
mod decoding;
mod labelled;
mod line;
mod order;
mod reader;
mod stages;
mod synthesis;
mod training;
mod words;

pub use alphabet::ALPHABET;
pub use labelled::{LabelledFolder, Written, word_f1};
pub use line::{Line, Pyramid};
pub use reader::{Character, Method, Piece, Reader, Stage};
pub use synthesis::{Fonts, PageKind, Scene, Studio, Words};
pub use training::{Crops, Training};
pub use words::{ReadLine, Reading, Word};
