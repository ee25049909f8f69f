//! What is only worth making once enough queries have come.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use schuss_core::Result;

/// A search takes as long as so many queries, even if it has fewer.
const LEAST_QUERIES: usize = 16;
/// Making an aid takes as long as it saves on about so many queries.
const BREAK_EVEN: usize = 192;

/// An aid to searching, which changes no result.
#[derive(Debug)]
pub(super) struct Earned<T> {
    aid: OnceLock<T>,
    queries: AtomicUsize,
}

impl<T> Earned<T> {
    pub fn new() -> Self {
        Self { aid: OnceLock::new(), queries: AtomicUsize::new(0) }
    }

    pub fn get(&self) -> Option<&T> {
        self.aid.get()
    }

    /// Counts these `queries`, and makes the aid if it now pays.
    pub fn expect(&self, queries: usize, make: impl FnOnce() -> Result<T>) -> Result<()> {
        let queries = queries.max(LEAST_QUERIES);
        if self.aid.get().is_none() && self.queries.fetch_add(queries, Ordering::Relaxed) + queries >= BREAK_EVEN {
            // Not within the lock: a thread that waits for parallel work may meanwhile begin another search.
            let aid = make()?;
            self.aid.get_or_init(|| aid);
        }
        Ok(())
    }
}
