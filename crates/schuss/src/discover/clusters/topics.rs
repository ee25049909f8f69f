//! The words that set each cluster of documents apart.

use std::collections::BTreeMap;

use schuss_core::{Features, Matrix, Run};
use schuss_table::recipe::Meaning;

use super::Members;

const TERMS: usize = 10;

/// For each cluster, the words whose mean weight in it is furthest above that in the other documents.
pub(super) fn terms(
    words: &Matrix<'_>,
    meanings: &[(&str, Meaning)],
    members: &Members,
    run: &Run,
) -> Vec<Vec<String>> {
    let total = |rows: &[usize]| {
        let (mut sums, mut scratch) = (vec![0.0; words.columns()], Vec::new());
        for &row in rows {
            match words.block(row..row + 1, &mut scratch) {
                Features::Dense(cells) => schuss_kernels::dense::add_scaled(1.0, cells, &mut sums),
                Features::Sparse(one) => one.iter().for_each(|row| row.add_to(1.0, &mut sums)),
            }
        }
        sums
    };
    let all: Vec<usize> = (0..words.rows()).collect();
    let overall = total(&all);
    run.map(0..members.count as u32, |cluster| {
        let own: Vec<usize> = all.iter().copied().filter(|&row| members.clusters[row] == cluster).collect();
        let (size, others) = (own.len().max(1) as f64, (all.len() - own.len()).max(1) as f64);
        // A word of several columns, such as a title and a body, is one term.
        let mut leads = BTreeMap::new();
        for (((_, meaning), sum), overall) in meanings.iter().zip(total(&own)).zip(&overall) {
            if let Meaning::Word(word) = meaning {
                *leads.entry(word).or_insert(0.0) += sum / size - (overall - sum) / others;
            }
        }
        let mut leads: Vec<(&String, f64)> = leads.into_iter().filter(|lead| lead.1 > 0.0).collect();
        leads.sort_by(|a, b| b.1.total_cmp(&a.1));
        leads.into_iter().take(TERMS).map(|(word, _)| schuss_table::shorten(word, 30)).collect()
    })
}
