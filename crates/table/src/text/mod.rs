//! Texts to sparse features: counts, TF-IDF and hashing of words, n-grams and e-mails.
//!
//! ```
//! use schuss_core::Run;
//! use schuss_table::text::Vectorizer;
//!
//! let (features, counts) = Vectorizer::counts().fit_texts(&["The cat sat.", "The cats, the dog"], &Run::new())?;
//! assert_eq!(features.terms(), ["cat", "cats", "dog", "sat", "the"]);
//! assert_eq!(counts.take(&[1]).into_vec(), [0.0, 1.0, 1.0, 0.0, 2.0]);
//! # Ok::<(), schuss_core::Error>(())
//! ```

mod email;
mod features;
mod lexicon;
mod merge;
mod porter;
mod rows;
mod stop_words;
mod tally;
mod tokens;
mod vectorizer;
mod weights;

pub use email::email_words;
pub use features::TextFeatures;
pub use porter::stem;
pub use rows::{MOST_CHARACTERS, as_matrix, from_matrix};
pub use tokens::{TOKEN_END, Unit};
pub use vectorizer::{Vectorizer, Words};
pub use weights::{Norm, TermWeights, TfIdf};
