//! How well each row fits its cluster.

use schuss_core::{Error, Features, Matrix, Result, Run};
use schuss_kernels::distances::{Measure, Points};
use schuss_kernels::screen::Term;

use super::Distance;
use super::centres::overflow;
use super::distance::unit_rows;

/// The silhouette of each row of `x` in each of several clusterings, which share the distances.
///
/// A clustering gives each row's cluster, counted from 0. A silhouette is `(b − a) / max(a, b)`, where
/// `a` is the row's mean distance to the others of its cluster and `b` that to the rows of the next
/// nearest: near 1 deep inside a cluster, and near 0 between two. It is 0 for a row that is alone,
/// and if there is only one cluster. The time grows with the square of the rows.
///
/// ```
/// use schuss_core::{Matrix, Run};
/// use schuss_learn::cluster::{Distance, silhouettes};
///
/// let x = Matrix::from_rows(&[[0.0], [1.0], [4.0]]);
/// assert_eq!(silhouettes(&x, &[&[0, 0, 1]], Distance::Euclidean, &Run::new())?, [[0.75, 2.0 / 3.0, 0.0]]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
pub fn silhouettes(x: &Matrix<'_>, clusterings: &[&[u32]], distance: Distance, run: &Run) -> Result<Vec<Vec<f64>>> {
    const BLOCK: usize = 48;
    let count = x.rows();
    if count == 0 || x.columns() == 0 {
        return Err(Error::data(format!("{count} rows of {} columns have no silhouettes", x.columns())));
    }
    x.require_finite(run)?;
    let sizes: Vec<Vec<f64>> = clusterings.iter().map(|clusters| sizes(clusters, count)).collect::<Result<_>>()?;
    let (x, has_direction) = if distance == Distance::Cosine { unit_rows(x)? } else { (x.view(), vec![true; count]) };
    let mut scratch = Vec::new();
    let all = x.block(0..count, &mut scratch);
    let points = (distance != Distance::Manhattan).then(|| Points::new(all, x.columns(), Measure::SquaredDistance));

    let blocks = run.try_map((0..count).step_by(BLOCK), |first| {
        let (mut scratch, mut costs, mut sums, mut found) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let block = x.block(first..count.min(first + BLOCK), &mut scratch);
        match &points {
            Some(points) => points.measure(block, &mut costs),
            None => manhattan_distances(block, all, x.columns(), &mut costs),
        }
        for (row, distances) in (first..).zip(costs.chunks_exact_mut(count)) {
            for (cost, &other) in distances.iter_mut().zip(&has_direction) {
                *cost = if other && has_direction[row] { distance.of_cost(*cost) } else { 1.0 };
            }
            distances[row] = 0.0;
            for (clusters, sizes) in clusterings.iter().zip(&sizes) {
                sums.clear();
                sums.resize(sizes.len(), 0.0);
                clusters.iter().zip(&*distances).for_each(|(&cluster, distance)| sums[cluster as usize] += distance);
                found.push(silhouette(clusters[row] as usize, &sums, sizes).ok_or_else(overflow)?);
            }
        }
        Ok(found)
    })?;
    let by_row = blocks.concat();
    Ok((0..clusterings.len()).map(|i| by_row[i..].iter().step_by(clusterings.len()).copied().collect()).collect())
}

/// From the sums of a row's distances to each cluster, unless one is not finite.
fn silhouette(own: usize, sums: &[f64], sizes: &[f64]) -> Option<f64> {
    let others = (0..sizes.len()).filter(|&other| other != own && sizes[other] > 0.0);
    let between = others.map(|other| sums[other] / sizes[other]).reduce(f64::min);
    let within = sums[own] / (sizes[own] - 1.0);
    let score = between.filter(|&between| sizes[own] > 1.0 && between != within).map(|b| (b - within) / b.max(within));
    sums.iter().all(|sum| sum.is_finite()).then_some(score.unwrap_or(0.0))
}

fn sizes(clusters: &[u32], rows: usize) -> Result<Vec<f64>> {
    let count = clusters.iter().max().map_or(0, |&last| last as usize + 1);
    if clusters.len() != rows || count > rows.max(1 << 16) {
        let given = clusters.len();
        return Err(Error::data(format!(
            "each of the {rows} rows needs a cluster, counted from 0, but {given} are given, up to number {}",
            count.saturating_sub(1)
        )));
    }
    let mut sizes = vec![0.0; count];
    clusters.iter().for_each(|&cluster| sizes[cluster as usize] += 1.0);
    Ok(sizes)
}

fn manhattan_distances(rows: Features<'_>, all: Features<'_>, columns: usize, out: &mut Vec<f64>) {
    match (rows, all) {
        (Features::Sparse(rows), Features::Sparse(all)) => {
            rows.iter().for_each(|row| out.extend(all.iter().map(|other| Term::Magnitude.sparse(row, other))));
        }
        (Features::Dense(rows), Features::Dense(all)) => {
            let count = all.len() / columns;
            out.resize(rows.len() / columns * count, 0.0);
            (rows.chunks_exact(columns).zip(out.chunks_exact_mut(count)))
                .for_each(|(row, out)| Term::Magnitude.dense(row, all, out));
        }
        _ => unreachable!("both are rows of one matrix"),
    }
}
