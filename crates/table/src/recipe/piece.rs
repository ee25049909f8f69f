//! The features that one step makes, and joining them into a matrix.

use schuss_core::{Matrix, Result, Run};

/// Rows in which most features are zero.
#[derive(Clone, Debug)]
pub(super) struct Sparse {
    pub width: usize,
    offsets: Vec<usize>,
    entries: Vec<(u32, f64)>,
}

impl Sparse {
    pub fn new(width: usize) -> Self {
        Self { width, offsets: vec![0], entries: Vec::new() }
    }

    /// Adds a row, whose features must rise.
    pub fn push(&mut self, row: impl IntoIterator<Item = (u32, f64)>) {
        self.entries.extend(row);
        self.offsets.push(self.entries.len());
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn row(&self, row: usize) -> &[(u32, f64)] {
        &self.entries[self.offsets[row]..self.offsets[row + 1]]
    }
}

#[derive(Clone, Debug)]
pub(super) enum Piece {
    /// So many features for each row, one row after another.
    Dense(usize, Vec<f64>),
    Sparse(Sparse),
}

impl Piece {
    pub fn width(&self) -> usize {
        match self {
            Self::Dense(width, _) | Self::Sparse(Sparse { width, .. }) => *width,
        }
    }

    pub fn stored(&self) -> usize {
        match self {
            Self::Dense(_, values) => values.len(),
            Self::Sparse(sparse) => sparse.entries.len(),
        }
    }

    #[inline]
    fn each_feature(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(width, values) => {
                values[row * width..][..*width].iter().enumerate().for_each(|(j, &x)| visit(j, x))
            }
            Self::Sparse(sparse) => sparse.row(row).iter().for_each(|&(j, x)| visit(j as usize, x)),
        }
    }
}

pub(super) fn side_by_side_dense(pieces: &[Piece], rows: usize, width: usize, run: &Run) -> Result<Matrix<'static>> {
    let task_rows = ((1 << 15) / width).max(16);
    let mut values = vec![0.0; rows * width];
    run.map(values.chunks_mut(task_rows * width).enumerate(), |(task, lines)| {
        let mut first = 0;
        for piece in pieces {
            for (row, line) in (task * task_rows..).zip(lines.chunks_exact_mut(width)) {
                piece.each_feature(row, |j, value| line[first + j] = value);
            }
            first += piece.width();
        }
    });
    Matrix::new(rows, width, values)
}

pub(super) fn side_by_side_sparse(pieces: &[Piece], rows: usize, width: usize) -> Result<Matrix<'static>> {
    let stored = pieces.iter().map(Piece::stored).sum();
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::with_capacity(stored), Vec::with_capacity(stored));
    for row in 0..rows {
        let mut first = 0;
        for piece in pieces {
            piece.each_feature(row, |j, value| {
                if value != 0.0 {
                    indices.push((first + j) as u32);
                    values.push(value);
                }
            });
            first += piece.width();
        }
        offsets.push(values.len());
    }
    Matrix::sparse(width, offsets, indices, values)
}
