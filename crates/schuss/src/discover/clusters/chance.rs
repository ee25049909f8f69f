//! Rows that are like the table's but have no groups, to show what chance alone gives.

use std::ops::Range;

use schuss_core::{Features, Learner, Matrix, Model, Result, Rng, Rows, Run};
use schuss_learn::decompose::Pca;
use schuss_table::recipe::Meaning;

use super::space::{Space, latent_places};

/// A column with no more values than this lies on a grid, such as a rating or a count.
const GRID_VALUES: usize = 40;

/// A table's rows with each number on a grid moved at random within its cell, since the gaps
/// between a grid's points part no groups.
pub(super) fn smoothed(space: &Space, x: &Matrix<'_>, rng: &mut Rng) -> Result<Matrix<'static>> {
    let (width, mut values) = (x.columns(), x.view().into_vec());
    for feature in amounts(space, x) {
        let levels = levels(x, feature);
        if levels.len() > GRID_VALUES {
            continue;
        }
        let mut steps: Vec<f64> = levels.windows(2).map(|pair| pair[1] - pair[0]).collect();
        steps.sort_by(f64::total_cmp);
        let step = steps[steps.len() / 2];
        values[feature..].iter_mut().step_by(width).for_each(|value| *value += step * (rng.uniform() - 0.5));
    }
    Matrix::new(x.rows(), width, values)
}

/// The features that are quantities, and not flags or categories.
fn amounts(space: &Space, x: &Matrix<'_>) -> Vec<usize> {
    let meanings = space.meanings().into_iter().enumerate();
    meanings
        .filter(|(feature, (_, meaning))| *meaning == Meaning::Amount && levels(x, *feature).len() > 2)
        .map(|m| m.0)
        .collect()
}

/// The features of each category or flag.
pub(super) fn categories(space: &Space, x: &Matrix<'_>) -> Vec<Range<usize>> {
    let (amounts, mut end) = (amounts(space, x), 0);
    let features = |column: &[(&str, Meaning)]| {
        end += column.len();
        end - column.len()..end
    };
    let meanings = space.meanings();
    meanings
        .chunk_by(|a, b| a.0 == b.0)
        .map(features)
        .filter(|own| !amounts.iter().any(|at| own.contains(at)))
        .collect()
}

fn levels(x: &Matrix<'_>, feature: usize) -> Vec<f64> {
    let mut levels: Vec<f64> = (0..x.rows()).map(|row| x.get(row, feature)).collect();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    levels
}

/// As many rows as `x`: quantities from one Gaussian with their covariance, and each other column shuffled.
pub(super) fn cloud(space: &Space, x: &Matrix<'_>, rng: &mut Rng, run: &Run) -> Result<Matrix<'static>> {
    let (height, width, amounts) = (x.rows(), x.columns(), amounts(space, x));
    let (mut values, mut feature) = (vec![0.0; height * width], 0);
    for column in space.meanings().chunk_by(|a, b| a.0 == b.0) {
        for (row, other) in values.chunks_exact_mut(width).zip(rng.permutation(height)) {
            (feature..feature + column.len()).for_each(|feature| row[feature] = x.get(other, feature));
        }
        feature += column.len();
    }
    if !amounts.is_empty() {
        let cells = (0..height).flat_map(|row| amounts.iter().map(move |&feature| x.get(row, feature)));
        let quantities = Rows::new(Matrix::new(height, amounts.len(), cells.collect::<Vec<_>>())?);
        let gaussian = Pca::new().variance(0.999).whiten(true).fit_with(&quantities, run)?;
        let normal: Vec<f64> = (0..height * gaussian.dimensions()).map(|_| rng.normal()).collect();
        let drawn = gaussian.invert(&Matrix::new(height, gaussian.dimensions(), normal)?, run)?.into_vec();
        for (row, drawn) in values.chunks_exact_mut(width).zip(drawn.chunks_exact(amounts.len())) {
            amounts.iter().zip(drawn).for_each(|(&feature, &value)| row[feature] = value);
        }
    }
    Matrix::new(height, width, values)
}

/// The places of documents as long as these, whose words are dealt out among them at random.
pub(super) fn word_salad(words: &Matrix<'_>, documents: &[usize], rng: &mut Rng, run: &Run) -> Result<Matrix<'static>> {
    let (words, mut scratch) = (words.take(documents), Vec::new());
    let mut dealt: Vec<Vec<(u32, f64)>> = match words.block(0..words.rows(), &mut scratch) {
        Features::Sparse(rows) => rows.iter().map(|row| row.iter().map(|(at, x)| (at as u32, x)).collect()).collect(),
        Features::Dense(cells) => (cells.chunks_exact(words.columns()))
            .map(|row| (0..).zip(row.iter().copied()).filter(|cell| cell.1 != 0.0).collect())
            .collect(),
    };
    // A weight is taken relative to its document's others, which a document of another length can take as it is.
    let mut pool: Vec<(u32, f64)> =
        dealt.iter().flat_map(|row| row.iter().map(|&(word, x)| (word, x * (row.len() as f64).sqrt()))).collect();
    rng.shuffle(&mut pool);
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for row in &mut dealt {
        *row = pool.split_off(pool.len() - row.len());
        row.sort_by_key(|cell| cell.0);
        row.dedup_by_key(|cell| cell.0);
        let length = row.iter().map(|cell| cell.1 * cell.1).sum::<f64>().sqrt();
        indices.extend(row.iter().map(|cell| cell.0));
        values.extend(row.iter().map(|cell| cell.1 / length));
        offsets.push(values.len());
    }
    let (.., places) = latent_places(&Matrix::sparse(words.columns(), offsets, indices, values)?, run)?;
    Ok(places.x().clone())
}
