//! Fetching from memory while a product keeps the processor busy.

use std::ops::Range;

use crate::simd::prefetch;

const CACHE_LINE: usize = 64;

/// Short ranges of addresses to ask for, evenly over a product's tiles.
pub(super) struct Errand<'a> {
    addresses: &'a [Range<usize>],
    tiles: usize,
    /// It rises by the number of ranges with each tile, and a range costs `tiles`.
    credit: usize,
    done: usize,
}

impl<'a> Errand<'a> {
    #[inline(always)]
    pub fn new(addresses: &'a [Range<usize>], tiles: usize) -> Self {
        // Addresses are translated several at a time only if they are asked for together.
        for range in addresses {
            fetch(range.start);
            fetch(range.end - 1);
        }
        Self { addresses, tiles, credit: 0, done: 0 }
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.credit += self.addresses.len();
        while self.credit >= self.tiles {
            let Some(range) = self.addresses.get(self.done) else { return };
            (range.start / CACHE_LINE..range.end.div_ceil(CACHE_LINE)).for_each(|line| fetch(line * CACHE_LINE));
            (self.credit, self.done) = (self.credit - self.tiles, self.done + 1);
        }
    }
}

#[inline(always)]
fn fetch(address: usize) {
    let nowhere: &[u8] = &[];
    prefetch(nowhere, address.wrapping_sub(nowhere.as_ptr().addr()));
}
