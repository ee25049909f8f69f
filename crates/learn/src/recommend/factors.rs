//! The model that a factorisation gives.

use std::sync::OnceLock;

use schuss_core::{Archive, Matrix, Model, Output, Result, Role, Run};
use schuss_kernels::dense::{add_rows, dot};
use schuss_kernels::factor::Cholesky;
use schuss_kernels::product::{Strided, add_product, padded};
use schuss_kernels::sparse::SparseRow;

use super::confidences::{require_confidences, with_pairs};
use super::side::overflow;

/// The items whose outer products are summed together.
const BLOCK: usize = 128;

/// A vector for each user and item, whose inner product is the user's preference for the item.
///
/// It takes rows of confidences with a column for each item. Its [embedding](Output::Embedding) of
/// a row is the best vector for such a user, so a new user needs no training.
#[derive(Clone, Debug)]
pub struct Factors {
    factors: usize,
    users: Vec<f32>,
    items: Vec<f32>,
    l2: f64,
    /// `YᵀY + l2 · I` over the items in padded lines, summed for the first embedding.
    shared: OnceLock<Vec<f64>>,
}

impl Factors {
    /// The name of this type in a model file.
    pub const KIND: &str = "factors";

    pub(super) fn new(factors: usize, users: Vec<f32>, items: Vec<f32>, l2: f64) -> Self {
        Self { factors, users, items, l2, shared: OnceLock::new() }
    }

    /// The length of a vector.
    pub fn factors(&self) -> usize {
        self.factors
    }

    /// The users' vectors, one after another. A user without pairs or without weight has zeros.
    pub fn user_factors(&self) -> &[f32] {
        &self.users
    }

    /// The items' vectors, one after another. An item without pairs has zeros.
    pub fn item_factors(&self) -> &[f32] {
        &self.items
    }

    /// A user's preference for an item: near 1 for a strong one, near 0 for none.
    ///
    /// # Panics
    /// If there is no such user or item.
    pub fn score(&self, user: usize, item: usize) -> f64 {
        dot(&self.users[user * self.factors..][..self.factors], self.item(item)).into()
    }

    /// Reads what [`Model::to_archive`] wrote.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (factors, l2): (usize, f64) = (archive.field("factors")?, archive.field("l2")?);
        archive
            .require((1..=2048).contains(&factors) && l2 >= 0.0, "it needs 1 to 2048 factors and l2 of at least 0")?;
        let vectors = |count: &str, name: &str| {
            let (count, values): (usize, &[f32]) = (archive.field(count)?, archive.array(name)?);
            let sound =
                count > 0 && values.len() == count.saturating_mul(factors) && values.iter().all(|v| v.is_finite());
            archive.require(sound, &format!("array {name:?} should hold {count} finite vectors, and at least one"))?;
            Ok(values.to_vec()) as Result<_>
        };
        Ok(Self::new(factors, vectors("users", "user_factors")?, vectors("inputs", "item_factors")?, l2))
    }

    fn item(&self, item: usize) -> &[f32] {
        &self.items[item * self.factors..][..self.factors]
    }

    /// These items' vectors in padded lines, each times its number.
    fn lines(&self, items: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut lines = Vec::new();
        for (item, times) in items {
            lines.extend(self.item(item).iter().map(|&value| times * f64::from(value)));
            lines.resize(lines.len().next_multiple_of(padded::<f64>(self.factors)), 0.0);
        }
        lines
    }

    fn shared(&self) -> &[f64] {
        self.shared.get_or_init(|| {
            let width = padded::<f64>(self.factors);
            let mut sum = vec![0.0; width * width];
            for first in (0..self.inputs()).step_by(BLOCK) {
                let lines = self.lines((first..self.inputs().min(first + BLOCK)).map(|item| (item, 1.0)));
                add_product(Strided::new(&lines, lines.len() / width, width).transposed(), &lines, width, &mut sum);
            }
            // Without a penalty, more factors than items would leave the best vector undecided.
            let least = 1e-10 * sum.iter().step_by(width + 1).sum::<f64>() + 1e-100;
            sum.iter_mut().step_by(width + 1).for_each(|diagonal| *diagonal += self.l2.max(least));
            sum
        })
    }

    /// Solves `(YᵀY + l2 · I + Σ (c − 1) y yᵀ) x = Σ c y` over one user's pairs.
    fn fold_in(&self, row: SparseRow<'_>) -> Option<Vec<f64>> {
        let width = padded::<f64>(self.factors);
        let (mut matrix, mut vector) = (self.shared().to_vec(), vec![0.0; width]);
        let pairs: Vec<_> = row.iter().filter(|&(_, confidence)| confidence > 0.0).collect();
        for pairs in pairs.chunks(BLOCK) {
            let plain = self.lines(pairs.iter().map(|&(item, _)| (item, 1.0)));
            let scaled = self.lines(pairs.iter().map(|&(item, confidence)| (item, confidence - 1.0)));
            add_product(Strided::new(&scaled, pairs.len(), width).transposed(), &plain, width, &mut matrix);
            add_rows(&plain, &pairs.iter().map(|pair| pair.1).collect::<Vec<_>>(), &mut vector);
        }
        Cholesky::new(matrix, width)?.solve(&mut vector);
        Some(vector)
    }
}

impl Model for Factors {
    fn inputs(&self) -> usize {
        self.items.len() / self.factors
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        if want != Output::Embedding {
            return Err(want.refused_by("a factorisation"));
        }
        require_confidences(x, run)?;
        let vectors = x.map_blocks(self.factors, run, |users, _, out| {
            with_pairs(x, users, |rows| {
                for (row, out) in rows.iter().zip(out.chunks_exact_mut(self.factors)) {
                    match self.fold_in(row) {
                        Some(vector) => out.copy_from_slice(&vector[..self.factors]),
                        None => out.fill(f64::NAN),
                    }
                }
            });
        })?;
        vectors.require_finite(run).map_err(|_| overflow())?;
        Ok(vectors)
    }

    fn to_archive(&self) -> Archive {
        Archive::new(Self::KIND)
            .with_field("inputs", self.inputs())
            .with_field("users", self.users.len() / self.factors)
            .with_field("factors", self.factors)
            .with_field("l2", self.l2)
            .with_array("user_factors", self.users.clone())
            .with_array("item_factors", self.items.clone())
    }

    fn role(&self) -> Role {
        Role::Embedding
    }
}
