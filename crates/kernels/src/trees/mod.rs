//! The arithmetic of growing trees and of following them.

pub mod bins;
pub mod cuts;
pub mod histogram;
pub mod keys;
pub mod routing;
pub mod slopes;
pub mod walk;

/// Calls a function whose constant parameter is a count from 1 to 8.
macro_rules! with_constant {
    ($count:expr, $function:ident $arguments:tt) => {
        with_constant!($count, $function $arguments, 1 2 3 4 5 6 7)
    };
    ($count:expr, $function:ident $arguments:tt, $($below:literal)*) => {
        match $count {
            $($below => $function::<$below> $arguments,)*
            _ => $function::<8> $arguments,
        }
    };
}
use with_constant;
