//! Whether the rows thin out between two clusters.
//!
//! k-means cuts even a single cloud into pieces. Along the line between two of their centres, a
//! cloud is no thinner halfway than at both ends, whatever its skew or tails; real groups are.

use std::ops::Range;

use schuss_core::{Matrix, Model, Output, Result, Run};
use schuss_kernels::distances::squared_distance;
use schuss_learn::cluster::Centroids;

/// Rows are counted within this share of the line's length from its ends and from its middle.
const WINDOW: f64 = 1.0 / 6.0;
/// A gap holds less than this share of the rows at the thinner end, by so many standard errors.
const DEPTH: f64 = 0.7;
const SURE: f64 = 2.5;
/// A column that holds this share of the squared distance between two centres is all that parts them.
const LONE_SHARE: f64 = 0.8;

/// The number of groups that are left when neighbouring clusters with no gap between them are joined.
pub(super) fn separate_groups(x: &Matrix<'_>, centroids: &Centroids, run: &Run) -> Result<usize> {
    let (count, width) = (centroids.clusters(), centroids.inputs());
    let straight = Centroids::new(Matrix::new(count, width, centroids.centres())?)?;
    let squares: Vec<f64> = straight.apply(Output::Embedding, x, run)?.into_vec().iter().map(|d| d * d).collect();
    let nearest: Vec<f64> =
        squares.chunks(count).map(|row| row.iter().copied().fold(f64::INFINITY, f64::min)).collect();
    let centres: Vec<&[f64]> = centroids.centres().chunks(width).collect();
    let between: Vec<Vec<f64>> =
        centres.iter().map(|a| centres.iter().map(|b| squared_distance(a, b)).collect()).collect();

    let mut groups: Vec<usize> = (0..count).collect();
    for (a, b) in (0..count).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let span = between[a][b];
        let has_one_between =
            (0..count).any(|other| other != a && other != b && between[a][other] + between[b][other] < span);
        if groups[a] == groups[b] || has_one_between {
            continue;
        }
        let mut counts = [0.0_f64; 3];
        for (row, &nearest) in squares.chunks(count).zip(&nearest) {
            // Rows of other clusters count if they are nearer to the middle than to their own centre.
            let to_middle = row[a].midpoint(row[b]) - span / 4.0;
            if row[a].min(row[b]).min(to_middle) <= nearest {
                let along = (row[a] - row[b]) / (2.0 * span) + 0.5;
                counts
                    .iter_mut()
                    .zip([0.0, 0.5, 1.0])
                    .for_each(|(count, at)| *count += f64::from((along - at).abs() < WINDOW));
            }
        }
        let (end, middle) = (counts[0].min(counts[2]), counts[1]);
        if middle >= DEPTH * end || end - middle < SURE * (end + middle).sqrt() {
            let (kept, joined) = (groups[a], groups[b]);
            groups.iter_mut().filter(|group| **group == joined).for_each(|group| *group = kept);
        }
    }
    Ok(groups.iter().enumerate().filter(|(cluster, group)| cluster == *group).count())
}

/// Whether two clusters differ in little but one category or flag. That only sorts rows by a column.
///
/// `columns` has the features of each such column.
pub(super) fn splits_on_one_category(centroids: &Centroids, columns: &[Range<usize>]) -> bool {
    let centres: Vec<&[f64]> = centroids.centres().chunks(centroids.inputs()).collect();
    (0..centres.len()).flat_map(|a| (0..a).map(move |b| (a, b))).any(|(a, b)| {
        let along =
            |features: &Range<usize>| squared_distance(&centres[a][features.clone()], &centres[b][features.clone()]);
        columns.iter().map(along).fold(0.0, f64::max) > LONE_SHARE * squared_distance(centres[a], centres[b])
    })
}
