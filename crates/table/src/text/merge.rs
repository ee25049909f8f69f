//! One sorted list of terms from the lexicons of many tallies.

use schuss_core::Run;

use super::tally::Tally;

/// A term, after a number that sorts as its beginning does and spares most comparisons a look at the text.
type Key<'t> = (u64, &'t str);

fn key(term: &str) -> Key<'_> {
    (term.bytes().zip([56, 48, 40, 32, 24, 16, 8, 0]).map(|(byte, shift)| u64::from(byte) << shift).sum(), term)
}

/// The different terms in order, and for each tally the rank among them of each of its own.
pub(super) fn merge<'t>(tallies: &'t [Tally], run: &Run) -> (Vec<&'t str>, Vec<Vec<usize>>) {
    const RANGE_TERMS: usize = 2048;
    let sorted = run.map(tallies, |tally| {
        let mut terms: Vec<(Key<'t>, u32)> = tally.lexicon.terms().map(key).zip(0..).collect();
        terms.sort_unstable_by_key(|entry| entry.0);
        terms
    });
    // Terms of the longest list cut the alphabet into ranges, which are merged apart.
    let longest = sorted.iter().max_by_key(|list| list.len()).into_iter().flatten();
    let mut fences: Vec<Key<'t>> = longest.step_by(RANGE_TERMS).skip(1).map(|entry| entry.0).collect();
    fences.insert(0, key(""));
    let ranges = run.map(0..fences.len(), |range| {
        let mut entries = Vec::new();
        for (part, list) in sorted.iter().enumerate() {
            let place = |fence: &Key<'t>| list.partition_point(|entry| entry.0 < *fence);
            let within = &list[place(&fences[range])..fences.get(range + 1).map_or(list.len(), place)];
            entries.extend(within.iter().map(|entry| (entry.0, part)));
        }
        // The stable sort merges runs that are in order.
        entries.sort_by_key(|entry| entry.0);
        let (mut terms, mut ranks) = (Vec::new(), vec![Vec::new(); sorted.len()]);
        for same in entries.chunk_by(|a, b| a.0 == b.0) {
            same.iter().for_each(|&(_, part)| ranks[part].push(terms.len()));
            terms.push(same[0].0.1);
        }
        (terms, ranks)
    });
    let ranks = run.map(sorted.iter().enumerate(), |(part, list)| {
        let (mut ranks, mut entries, mut first) = (vec![0; list.len()], list.iter(), 0);
        for (terms, within) in &ranges {
            within[part].iter().zip(&mut entries).for_each(|(rank, entry)| ranks[entry.1 as usize] = first + rank);
            first += terms.len();
        }
        ranks
    });
    (ranges.into_iter().flat_map(|range| range.0).collect(), ranks)
}

#[cfg(test)]
mod tests {
    use schuss_core::{Rng, Run};

    use crate::text::Vectorizer;

    #[test]
    fn many_terms_in_many_tallies_get_their_sorted_columns() {
        let mut rng = Rng::new(0);
        let texts: Vec<String> = (0..40_000).map(|_| format!("beginning{}", rng.below(20_000))).collect();
        let (features, counts) = Vectorizer::counts().fit_texts(&texts, &Run::new().with_threads(5)).unwrap();
        let expected: std::collections::BTreeSet<_> = texts.iter().collect();
        assert!(features.terms().iter().eq(expected));
        let (_, columns, _) = counts.into_sparse().unwrap();
        assert!(columns.iter().map(|&column| &features.terms()[column as usize]).eq(&texts));
    }
}
