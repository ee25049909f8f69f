//! Boosting over partitions, which grows the trees that one machine would.
//!
//! Sites hold their rows' bins and scores, and send histograms. Those are integers, so their sum
//! does not depend on where the rows are.

pub mod holdout;
pub mod outline;
pub mod plantation;
pub mod sapling;

use crate::distributed::Handler;

pub(crate) const QUESTIONS: &[Handler] = &[
    Handler::of::<holdout::CountRanks>(),
    Handler::of::<outline::Measure>(),
    Handler::of::<outline::CountValues>(),
    Handler::of::<plantation::Establish>(),
    Handler::of::<plantation::Round>(),
    Handler::of::<plantation::Divide>(),
];
