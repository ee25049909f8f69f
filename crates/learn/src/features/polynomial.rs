//! Powers and products of columns.

use schuss_core::{Abilities, Archive, Error, Learner, Matrix, Model, Output, Params, Result, Rows, Run};
use schuss_kernels::sparse::SparseRow;

use super::TRANSFORMER;
use super::output::{map_rows, require_embedding, require_room, too_large};
use crate::matrices::{each_row, find};

/// Makes every product of columns up to a degree.
///
/// Terms come by rising degree and then in dictionary order: `a, b, a², ab, b², a³, …`. There may
/// be at most [`Terms::MOST`] of them. Sparse input stays sparse.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::features::Polynomial;
///
/// let x = Matrix::from_rows(&[[2.0, 3.0]]);
/// let terms = Polynomial::new().degree(2).fit(&Rows::new(x.view()))?;
/// assert_eq!(terms.transform(&x)?.into_vec(), [2.0, 3.0, 4.0, 6.0, 9.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "polynomial")]
pub struct Polynomial {
    /// The most columns that one term multiplies.
    #[param(default = 2, max = 100, search = Linear(1.0, 4.0), raises = Variance)]
    degree: usize,
    /// The fewest columns that one term multiplies.
    #[param(default = 1, min = 1, max = 100)]
    least_degree: usize,
    /// Whether to leave out the terms that hold a column twice.
    #[param(default = false)]
    interactions_only: bool,
    /// Whether to begin with a column of ones. Learners with an intercept need none.
    #[param(default = false)]
    constant: bool,
}

impl Learner for Polynomial {
    type Model = Terms;

    fn abilities(&self) -> Abilities {
        Abilities { missing: false, ..TRANSFORMER }
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Terms>, run: &Run) -> Result<Terms> {
        let terms = Terms::new(self.clone(), rows.x().columns())?;
        run.check()?;
        rows.x().require_finite(run)?;
        Ok(terms)
    }
}

/// The terms of a polynomial.
///
/// Those of one degree are, for each column in turn, that column times the terms of the degree
/// before that begin with no earlier column (or, for interactions, with a later one).
#[derive(Clone, Debug)]
pub struct Terms {
    shape: Polynomial,
    inputs: usize,
    /// For each degree from 1: where the terms that begin with each column start, and where they
    /// all end. Positions count every term from degree 1 on.
    starts: Vec<Vec<usize>>,
    /// How many terms are below the least degree.
    skipped: usize,
}

impl Terms {
    /// The name of this model type in a model file.
    pub const KIND: &str = "polynomial_terms";

    /// The most terms, those below the least degree included.
    pub const MOST: usize = 10_000_000;

    fn new(shape: Polynomial, inputs: usize) -> Result<Self> {
        let degrees = if shape.interactions_only { shape.degree.min(inputs) } else { shape.degree };
        // The number of terms of each degree is a binomial coefficient.
        let counts = (0..degrees).scan(1.0, |count, below| {
            let choices = if shape.interactions_only { inputs - below } else { inputs.saturating_add(below) };
            *count = *count * choices as f64 / (below + 1) as f64;
            Some(*count)
        });
        if counts.sum::<f64>() > Self::MOST as f64 {
            let (degree, most) = (shape.degree, Self::MOST);
            return Err(Error::usage(format!(
                "degree {degree} on {inputs} columns makes over {most} terms, the limit"
            ))
            .with_help("lower the degree, use fewer columns, or use an SVM with a polynomial kernel"));
        }
        let mut starts: Vec<Vec<usize>> = Vec::new();
        for _ in 0..degrees {
            let Some(before) = starts.last() else {
                starts.push((0..=inputs).collect());
                continue;
            };
            let mut next = vec![before[inputs]];
            for column in 0..inputs {
                next.push(next[column] + before[inputs] - before[column + usize::from(shape.interactions_only)]);
            }
            starts.push(next);
        }
        let skipped = starts.iter().take(shape.least_degree - 1).next_back().map_or(0, |starts| starts[inputs]);
        let terms = Self { shape, inputs, starts, skipped };
        if terms.outputs() == 0 {
            return Err(Error::usage("the polynomial has no terms").with_help("raise degree, or lower least_degree"));
        }
        Ok(terms)
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let shape = Polynomial {
            degree: archive.field("degree")?,
            least_degree: archive.field("least_degree")?,
            interactions_only: archive.field("interactions_only")?,
            constant: archive.field("constant")?,
        };
        let inputs: usize = archive.field("inputs")?;
        archive.require(inputs > 0, "there are no inputs")?;
        shape.check().and_then(|()| Self::new(shape, inputs)).map_err(|error| archive.inconsistent(error.message()))
    }

    /// The number of columns that it makes.
    pub fn outputs(&self) -> usize {
        self.all() - self.skipped + usize::from(self.shape.constant)
    }

    /// For each column that it makes, the input columns that are multiplied.
    pub fn factors(&self) -> Vec<Vec<usize>> {
        let mut all: Vec<Vec<usize>> = (0..self.inputs.min(self.all())).map(|column| vec![column]).collect();
        for before in &self.starts[..self.starts.len().saturating_sub(1)] {
            for column in 0..self.inputs {
                for term in self.multiplied(before, column) {
                    all.push([&[column], &all[term][..]].concat());
                }
            }
        }
        self.shape.constant.then(Vec::new).into_iter().chain(all.drain(self.skipped..)).collect()
    }

    fn all(&self) -> usize {
        self.starts.last().map_or(0, |starts| starts[self.inputs])
    }

    /// The terms of the degree that `starts` describes which `column` multiplies.
    #[inline]
    fn multiplied(&self, starts: &[usize], column: usize) -> std::ops::Range<usize> {
        starts[column + usize::from(self.shape.interactions_only)]..starts[self.inputs]
    }

    /// Writes every term of a dense row, from degree 1 on.
    fn expand(&self, row: &[f64], all: &mut [f64]) {
        all.iter_mut().zip(row).for_each(|(term, &value)| *term = value);
        for degrees in self.starts.windows(2) {
            for (column, value) in row.iter().enumerate() {
                let (done, rest) = all.split_at_mut(degrees[1][column]);
                let earlier = &done[self.multiplied(&degrees[0], column)];
                rest.iter_mut().zip(earlier).for_each(|(term, earlier)| *term = value * earlier);
            }
        }
    }

    fn expand_sparse(&self, row: SparseRow<'_>, cells: &mut Vec<(usize, f64)>) {
        cells.extend(row.iter().take(self.all()));
        for degrees in self.starts.windows(2) {
            let done = cells.len();
            for (column, value) in row.iter() {
                let first = self.multiplied(&degrees[0], column).start;
                for at in cells[..done].partition_point(|cell| cell.0 < first)..done {
                    cells.push((degrees[1][column] + cells[at].0 - first, value * cells[at].1));
                }
            }
        }
        cells.drain(..cells.partition_point(|cell| cell.0 < self.skipped));
        cells.iter_mut().for_each(|cell| cell.0 = cell.0 - self.skipped + usize::from(self.shape.constant));
        if self.shape.constant {
            cells.insert(0, (0, 1.0));
        }
    }

    /// How many terms of a sparse matrix are products of stored values.
    fn stored_terms(&self, x: &Matrix<'_>) -> usize {
        let mut total = 0.0;
        each_row(x, 0..x.rows(), |_, row| {
            let (stored, step) = (row.values.len() as f64, if self.shape.interactions_only { -1.0 } else { 1.0 });
            let mut count = 1.0;
            for below in 0..self.starts.len() {
                count *= (stored + step * below as f64) / (below + 1) as f64;
                total += count;
            }
        });
        total as usize
    }
}

impl Model for Terms {
    fn inputs(&self) -> usize {
        self.inputs
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_embedding(want)?;
        x.require_finite(run)?;
        let (width, ones) = (self.outputs(), usize::from(self.shape.constant));
        let result = if x.is_sparse() {
            require_room(self.stored_terms(x))?;
            map_rows(x, width, true, run, |_, row, cells| self.expand_sparse(row, cells))?
        } else {
            require_room(x.rows().saturating_mul(width))?;
            x.map_blocks(width, run, |rows, scratch, out| {
                let mut all = vec![0.0; self.all()];
                for (row, out) in x.dense_block(rows, scratch).chunks_exact(self.inputs).zip(out.chunks_mut(width)) {
                    self.expand(row, &mut all);
                    out[..ones].fill(1.0);
                    out[ones..].copy_from_slice(&all[self.skipped..]);
                }
            })?
        };
        match find(&result, run, |_, value| !value.is_finite())? {
            Some((row, _)) => Err(too_large(row)),
            None => Ok(result),
        }
    }

    fn to_archive(&self) -> Archive {
        let inputs = Archive::new(Self::KIND).with_field("inputs", self.inputs);
        self.shape.values().into_iter().fold(inputs, |archive, (spec, value)| archive.with_field(spec.name, value))
    }
}
