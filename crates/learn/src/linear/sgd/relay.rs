//! Two threads that take turns at work which must be done in order.
//!
//! Shuffled rows lie far apart, and fetching them takes as long as learning from them. So one thread
//! fetches its next piece while the other learns. A piece stays in the cache of the core that fetched it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use schuss_core::Run;

/// A turn comes sooner than a sleeping thread would wake, so a thread looks for it so many times.
const LOOKS: usize = 4000;

/// Gives `learn` the pieces `0..count` in order, until it returns false. `learn` must not wait for other threads.
pub(super) fn relay<P>(
    count: usize,
    fetch: impl Fn(usize) -> P + Sync,
    learn: impl FnMut(P) -> bool + Send,
    run: &Run,
) {
    let (claimed, learnt, learn) = (AtomicUsize::new(0), AtomicUsize::new(0), Mutex::new(learn));
    let take_turns = || {
        loop {
            let own = claimed.fetch_add(1, Relaxed);
            if own.max(learnt.load(Relaxed)) >= count {
                return;
            }
            let mut piece = Some(fetch(own));
            (0..LOOKS).take_while(|_| learnt.load(Relaxed) < own).for_each(|_| std::hint::spin_loop());
            // If the other thread is held up, this one does its piece too.
            let mut learn = learn.lock().unwrap_or_else(PoisonError::into_inner);
            let mut next = learnt.load(Relaxed);
            while next <= own {
                let goes_on = learn(piece.take_if(|_| next == own).unwrap_or_else(|| fetch(next)));
                next = if goes_on { next + 1 } else { count };
            }
            learnt.store(next, Relaxed);
        }
    };
    run.join(take_turns, take_turns);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_piece_is_learnt_once_and_in_order_until_told_to_stop() {
        let fetch = |at: usize| {
            if at % 50 == 7 {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            at
        };
        for (threads, last) in [(1, 499), (2, 499), (2, 123)] {
            let mut seen = Vec::new();
            let learn = |at| {
                seen.push(at);
                at != 123 || last != 123
            };
            relay(500, fetch, learn, &Run::new().with_threads(threads));
            assert_eq!(seen, Vec::from_iter(0..=last));
        }
    }
}
