//! Recommenders: [`ImplicitAls`] learns [`Factors`] from who has clicked, played or bought what.

mod confidences;
mod factors;
mod implicit;
mod side;
#[cfg(test)]
mod tests;

pub use factors::Factors;
pub use implicit::ImplicitAls;
