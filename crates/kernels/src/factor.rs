//! Factorisations of small dense matrices, by faer on one thread. Matrices are given row by row.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::qr::no_pivoting::factor as qr;
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::linalg::triangular_inverse::invert_upper_triangular;
use faer::{ColMut, Mat, MatMut, MatRef, Par};

use crate::dense::{add_scaled, dot};

/// A symmetric positive-definite matrix as `UᵀU`.
#[derive(Clone, Debug)]
pub struct Cholesky {
    size: usize,
    upper: Vec<f64>,
}

impl Cholesky {
    /// Factorises a symmetric matrix, of which only the upper triangle is read.
    /// Gives `None` unless it is positive definite.
    pub fn new(mut matrix: Vec<f64>, size: usize) -> Option<Self> {
        let mut room =
            MemBuffer::new(llt::factor::cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
        let lower = MatMut::from_column_major_slice_mut(&mut matrix, size, size);
        llt::factor::cholesky_in_place(
            lower,
            Default::default(),
            Par::Seq,
            MemStack::new(&mut room),
            Default::default(),
        )
        .ok()?;
        Some(Self { size, upper: matrix })
    }

    /// A row of `U`, from its diagonal on.
    pub fn row(&self, i: usize) -> &[f64] {
        &self.upper[i * self.size..][i..self.size]
    }

    /// Replaces `vector` by the matrix's inverse times it.
    pub fn solve(&self, vector: &mut [f64]) {
        let row = |i: usize| self.row(i);
        for i in 0..self.size {
            vector[i] /= row(i)[0];
            add_scaled(-vector[i], &row(i)[1..], &mut vector[i + 1..]);
        }
        for i in (0..self.size).rev() {
            vector[i] = (vector[i] - dot(&row(i)[1..], &vector[i + 1..])) / row(i)[0];
        }
    }

    /// The inverse of the triangle `U`.
    pub fn inverse_factor(&self) -> Vec<f64> {
        let (size, mut inverse) = (self.size, vec![0.0; self.upper.len()]);
        let upper = MatRef::from_row_major_slice(&self.upper, size, size);
        invert_upper_triangular(MatMut::from_row_major_slice_mut(&mut inverse, size, size), upper, Par::Seq);
        inverse
    }

    /// The least eigenvalue, within a small factor, by inverse iteration.
    pub fn least_eigenvalue(&self) -> f64 {
        let mut rng = crate::random::Rng::new(0);
        let mut vector: Vec<f64> = (0..self.size).map(|_| rng.uniform() - 0.5).collect();
        let mut growth = 1.0;
        for _ in 0..4 {
            vector.iter_mut().for_each(|value| *value /= growth);
            self.solve(&mut vector);
            growth = dot(&vector, &vector).sqrt();
        }
        1.0 / growth
    }
}

/// The triangle `R` of `A = QR`: as many rows as `A` has, up to `columns`.
pub fn qr_triangle(matrix: &[f64], columns: usize) -> Vec<f64> {
    let rows = matrix.len() / columns;
    let mut work = MatRef::from_row_major_slice(matrix, rows, columns).to_owned();
    let block = qr::recommended_block_size::<f64>(rows, columns);
    let mut reflectors = Mat::zeros(block, rows.min(columns));
    let mut room = MemBuffer::new(qr::qr_in_place_scratch::<f64>(rows, columns, block, Par::Seq, Default::default()));
    qr::qr_in_place(work.as_mut(), reflectors.as_mut(), Par::Seq, MemStack::new(&mut room), Default::default());
    let cell = |at: usize| if at % columns < at / columns { 0.0 } else { work[(at / columns, at % columns)] };
    (0..rows.min(columns) * columns).map(cell).collect()
}

/// The thin `Q` of `A = QR`, for a matrix with no more columns than rows. Its columns are
/// orthonormal even if `A`'s are dependent.
pub fn orthonormal_columns(matrix: &[f64], columns: usize) -> Vec<f64> {
    let q = MatRef::from_row_major_slice(matrix, matrix.len() / columns, columns).qr().compute_thin_Q();
    (0..matrix.len()).map(|at| q[(at / columns, at % columns)]).collect()
}

/// The thin singular value decomposition `A = Σ values[k] · left[k] · right[k]ᵀ`.
#[derive(Clone, Debug)]
pub struct Svd {
    /// The singular values, falling.
    pub values: Vec<f64>,
    /// The left vectors, one after another.
    pub left: Vec<f64>,
    /// The right vectors, one after another.
    pub right: Vec<f64>,
}

impl Svd {
    /// Decomposes a matrix of finite numbers; `None` if the iteration does not converge.
    pub fn new(matrix: &[f64], columns: usize) -> Option<Self> {
        let rows = matrix.len() / columns;
        let size = rows.min(columns);
        let (mut values, mut left, mut right) = (vec![0.0; size], vec![0.0; rows * size], vec![0.0; columns * size]);
        let thin = ComputeSvdVectors::Thin;
        let mut room = MemBuffer::new(svd::svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, Default::default()));
        svd::svd(
            MatRef::from_row_major_slice(matrix, rows, columns),
            diagonal(&mut values),
            Some(MatMut::from_column_major_slice_mut(&mut left, rows, size)),
            Some(MatMut::from_column_major_slice_mut(&mut right, columns, size)),
            Par::Seq,
            MemStack::new(&mut room),
            Default::default(),
        )
        .ok()?;
        Some(Self { values, left, right })
    }
}

/// The eigenvalues (rising) and eigenvectors (one after another) of a symmetric matrix of finite
/// numbers; `None` if the iteration does not converge.
pub fn symmetric_eigen(matrix: &[f64], size: usize) -> Option<(Vec<f64>, Vec<f64>)> {
    let (mut values, mut vectors) = (vec![0.0; size], vec![0.0; size * size]);
    let need = evd::self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
    evd::self_adjoint_evd(
        MatRef::from_column_major_slice(matrix, size, size),
        diagonal(&mut values),
        Some(MatMut::from_column_major_slice_mut(&mut vectors, size, size)),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(need)),
        Default::default(),
    )
    .ok()?;
    Some((values, vectors))
}

fn diagonal(values: &mut [f64]) -> DiagMut<'_, f64> {
    ColMut::from_slice_mut(values).as_diagonal_mut()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn near(found: &[f64], expected: &[f64]) -> bool {
        found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12)
    }

    #[test]
    fn a_two_by_two_matrix_gives_its_closed_forms() {
        let matrix = [5.0, 4.0, 4.0, 5.0];
        let cholesky = Cholesky::new(matrix.to_vec(), 2).unwrap();
        let mut vector = [13.0, 14.0];
        cholesky.solve(&mut vector);
        assert!(near(&vector, &[1.0, 2.0]) && (cholesky.least_eigenvalue() - 1.0).abs() < 0.01);
        assert!(near(&symmetric_eigen(&matrix, 2).unwrap().0, &[1.0, 9.0]));
        assert!(near(&Svd::new(&matrix, 2).unwrap().values, &[9.0, 1.0]));
        assert!(Cholesky::new(vec![1.0, 2.0, 2.0, 1.0], 2).is_none());
    }

    #[test]
    fn the_triangle_keeps_the_products_of_columns_also_when_they_are_dependent() {
        let mut rng = crate::random::Rng::new(3);
        for (rows, columns) in [(3, 6), (40, 6), (300, 70)] {
            let mut matrix: Vec<f64> = (0..rows * columns).map(|_| rng.uniform() / 10.0).collect();
            for row in matrix.chunks_mut(columns) {
                (row[1], row[3]) = (0.0, 2.0 * row[2]);
            }
            let products = |m: &[f64]| -> Vec<f64> {
                let product = |at| m.chunks(columns).map(|row| row[at / columns] * row[at % columns]).sum();
                (0..columns * columns).map(product).collect()
            };
            assert!(near(&products(&qr_triangle(&matrix, columns)), &products(&matrix)));
        }
    }
}
