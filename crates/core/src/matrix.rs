//! The one matrix type.

use std::borrow::Cow;
use std::ops::Range;

use schuss_kernels::columns::gather_rows;
use schuss_kernels::dense::{concatenate, convert_into};
pub use schuss_kernels::distances::Features;
use schuss_kernels::sparse::SparseRows;

use crate::{Error, Result, Run};

/// Numbers of either precision, owned or borrowed.
#[derive(Clone, Debug, PartialEq)]
pub enum Values<'a> {
    /// Single precision.
    F32(Cow<'a, [f32]>),
    /// Double precision.
    F64(Cow<'a, [f64]>),
}

/// Runs the same code on the slice inside [`Values`], whichever its precision.
macro_rules! each_precision {
    ($values:expr, $slice:ident => $body:expr) => {
        match $values {
            Values::F32($slice) => $body,
            Values::F64($slice) => $body,
        }
    };
}

/// `f32` or `f64`.
pub trait Float: schuss_kernels::Real {
    /// Wraps numbers of this precision.
    fn wrap(values: Cow<'_, [Self]>) -> Values<'_>;
    /// The numbers, if they have this precision.
    fn peek<'a>(values: &'a Values<'_>) -> Option<&'a [Self]>;
}

macro_rules! float {
    ($type:ty, $variant:ident) => {
        impl Float for $type {
            fn wrap(values: Cow<'_, [Self]>) -> Values<'_> {
                Values::$variant(values)
            }

            fn peek<'a>(values: &'a Values<'_>) -> Option<&'a [Self]> {
                if let Values::$variant(slice) = values { Some(slice) } else { None }
            }
        }
    };
}
float!(f32, F32);
float!(f64, F64);

impl<T: Float> From<Vec<T>> for Values<'_> {
    fn from(values: Vec<T>) -> Self {
        T::wrap(Cow::Owned(values))
    }
}

impl<'a, T: Float> From<&'a [T]> for Values<'a> {
    fn from(values: &'a [T]) -> Self {
        T::wrap(Cow::Borrowed(values))
    }
}

impl Values<'_> {
    fn len(&self) -> usize {
        each_precision!(self, slice => slice.len())
    }

    fn at(&self, index: usize) -> f64 {
        each_precision!(self, slice => convert(slice[index]))
    }

    /// The numbers in `range` as `T`, copied only if their precision differs.
    fn range<'s, T: Float>(&'s self, range: Range<usize>, buffer: &'s mut Vec<T>) -> &'s [T] {
        if let Some(same) = T::peek(self) {
            return &same[range];
        }
        each_precision!(self, slice => convert_into(&slice[range], buffer));
        buffer
    }

    fn gather(&self, positions: impl Iterator<Item = usize>) -> Values<'static> {
        each_precision!(self, slice => positions.map(|at| slice[at]).collect::<Vec<_>>().into())
    }
}

fn convert<A: Float, B: Float>(value: A) -> B {
    B::from_f64(value.to_f64())
}

/// How a dense matrix lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// One row after another, as in C and NumPy.
    RowMajor,
    /// One column after another, as in Fortran and data frames.
    ColumnMajor,
}

#[derive(Clone, Debug, PartialEq)]
enum Layout<'a> {
    Dense(Order),
    Sparse { offsets: Cow<'a, [usize]>, indices: Cow<'a, [u32]> },
}

/// Rows of numbers: dense or sparse, `f32` or `f64`, owned or borrowed. NaN is a gap.
///
/// ```
/// use schuss_core::Matrix;
///
/// let x = Matrix::from_rows(&[[1.0, 2.0], [3.0, 4.0]]);
/// assert_eq!((x.rows(), x.columns(), x.get(1, 0)), (2, 2, 3.0));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<'a> {
    rows: usize,
    columns: usize,
    layout: Layout<'a>,
    values: Values<'a>,
}

/// Room for a block whose matrix has another precision or layout. Reuse it between blocks.
pub type Scratch = Vec<f64>;

impl<'a> Matrix<'a> {
    /// A dense matrix from numbers given one row after another.
    pub fn new(rows: usize, columns: usize, values: impl Into<Values<'a>>) -> Result<Self> {
        Self::dense(rows, columns, Order::RowMajor, values)
    }

    /// A dense matrix in either order.
    pub fn dense(rows: usize, columns: usize, order: Order, values: impl Into<Values<'a>>) -> Result<Self> {
        let values = values.into();
        if rows.checked_mul(columns) != Some(values.len()) {
            let count = values.len();
            return Err(Error::data(format!("{count} numbers do not make {rows} rows of {columns} columns")));
        }
        let order = if rows < 2 || columns < 2 { Order::RowMajor } else { order };
        Ok(Self { rows, columns, layout: Layout::Dense(order), values })
    }

    /// A dense matrix with a copy of these rows.
    pub fn from_rows<const COLUMNS: usize>(rows: &[[f64; COLUMNS]]) -> Self {
        let values = rows.as_flattened().to_vec().into();
        Self { rows: rows.len(), columns: COLUMNS, layout: Layout::Dense(Order::RowMajor), values }
    }

    /// A sparse matrix of compressed rows (CSR): row `i` has the `indices` and `values` from
    /// `offsets[i]` to `offsets[i + 1]`. The indices of each row must rise.
    pub fn sparse(
        columns: usize,
        offsets: impl Into<Cow<'a, [usize]>>,
        indices: impl Into<Cow<'a, [u32]>>,
        values: impl Into<Values<'a>>,
    ) -> Result<Self> {
        let (offsets, indices, values) = (offsets.into(), indices.into(), values.into());
        let spans = offsets.first() == Some(&0) && offsets.last() == Some(&values.len());
        if !(spans && offsets.is_sorted() && indices.len() == values.len()) {
            return Err(Error::data("the offsets of a sparse matrix must rise from 0 to its number of values"));
        }
        for (row, ends) in offsets.windows(2).enumerate() {
            let indices = &indices[ends[0]..ends[1]];
            let rising = indices.iter().zip(indices.iter().skip(1)).fold(true, |all, (a, b)| all & (a < b));
            if !rising || indices.last().is_some_and(|&last| last as usize >= columns) {
                return Err(Error::data(format!(
                    "the column indices in row {row} of a sparse matrix must rise and stay below {columns}"
                )));
            }
        }
        Ok(Self { rows: offsets.len() - 1, columns, layout: Layout::Sparse { offsets, indices }, values })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// How many numbers are stored.
    pub fn stored(&self) -> usize {
        self.values.len()
    }

    /// Whether only the non-zero numbers are stored.
    pub fn is_sparse(&self) -> bool {
        matches!(self.layout, Layout::Sparse { .. })
    }

    /// Whether the numbers are `f32`.
    pub fn is_single_precision(&self) -> bool {
        matches!(self.values, Values::F32(_))
    }

    /// One number. Loops should use [`block`](Self::block) instead.
    ///
    /// # Panics
    /// If the position is outside the matrix.
    pub fn get(&self, row: usize, column: usize) -> f64 {
        assert!(row < self.rows && column < self.columns, "position outside the matrix");
        match &self.layout {
            Layout::Dense(Order::RowMajor) => self.values.at(row * self.columns + column),
            Layout::Dense(Order::ColumnMajor) => self.values.at(column * self.rows + row),
            Layout::Sparse { offsets, indices } => indices[offsets[row]..offsets[row + 1]]
                .binary_search(&(column as u32))
                .map_or(0.0, |found| self.values.at(offsets[row] + found)),
        }
    }

    /// The numbers as they lie, with the steps from row to row and from column to column, if the
    /// matrix is dense and of this precision.
    pub fn strided<T: Float>(&self) -> Option<(&[T], [usize; 2])> {
        let Layout::Dense(order) = self.layout else { return None };
        let steps = if order == Order::RowMajor { [self.columns, 1] } else { [1, self.rows] };
        Some((T::peek(&self.values)?, steps))
    }

    /// The same matrix, borrowed.
    pub fn view(&self) -> Matrix<'_> {
        let layout = match &self.layout {
            Layout::Dense(order) => Layout::Dense(*order),
            Layout::Sparse { offsets, indices } => {
                Layout::Sparse { offsets: offsets[..].into(), indices: indices[..].into() }
            }
        };
        Matrix { layout, values: each_precision!(&self.values, slice => slice[..].into()), ..*self }
    }

    /// How it lies in memory, unless it is sparse.
    pub fn order(&self) -> Option<Order> {
        if let Layout::Dense(order) = self.layout { Some(order) } else { None }
    }

    /// The same memory with rows and columns exchanged, unless it is sparse.
    pub fn transposed(&self) -> Option<Matrix<'_>> {
        let order = if self.order()? == Order::RowMajor { Order::ColumnMajor } else { Order::RowMajor };
        Matrix::dense(self.columns, self.rows, order, self.view().values).ok()
    }

    /// The same matrix with each row in one place: a copy if it is column-major, else a view.
    pub fn by_rows(&self, run: &Run) -> Matrix<'_> {
        fn copy<T: Float>(x: &Matrix<'_>, run: &Run) -> Values<'static> {
            let (step, mut values) = (x.block_rows(), vec![T::default(); x.stored()]);
            run.map(values.chunks_mut(step * x.columns).zip((0..).step_by(step)), |(out, first)| {
                out.copy_from_slice(x.dense_block(first..first + out.len() / x.columns, &mut Vec::new()));
            });
            values.into()
        }
        if self.order() != Some(Order::ColumnMajor) {
            return self.view();
        }
        let values = if self.is_single_precision() { copy::<f32>(self, run) } else { copy::<f64>(self, run) };
        Matrix { rows: self.rows, columns: self.columns, layout: Layout::Dense(Order::RowMajor), values }
    }

    /// A copy of these rows, in this order.
    pub fn take(&self, rows: &[usize]) -> Matrix<'static> {
        let (height, width) = (self.rows, self.columns);
        let (layout, values) = match &self.layout {
            Layout::Dense(Order::RowMajor) => {
                let span = |row: usize| row * width..(row + 1) * width;
                let copy = each_precision!(&self.values, slice => concatenate(slice, rows, span).into());
                (Layout::Dense(Order::RowMajor), copy)
            }
            Layout::Dense(Order::ColumnMajor) => {
                let positions = (0..width).flat_map(|c| rows.iter().map(move |&r| c * height + r));
                (Layout::Dense(Order::ColumnMajor), self.values.gather(positions))
            }
            Layout::Sparse { offsets, indices } => {
                let span = |row: usize| offsets[row]..offsets[row + 1];
                let mut ends = vec![0];
                for &r in rows {
                    ends.push(ends[ends.len() - 1] + offsets[r + 1] - offsets[r]);
                }
                let copy = each_precision!(&self.values, slice => concatenate(slice, rows, span).into());
                (Layout::Sparse { offsets: ends.into(), indices: concatenate(indices, rows, span).into() }, copy)
            }
        };
        Matrix { rows: rows.len(), columns: width, layout, values }
    }

    /// Every number as `f64`, one row after another, with no copy if they already lie so.
    pub fn into_vec(self) -> Vec<f64> {
        match self {
            Self { layout: Layout::Dense(Order::RowMajor), values: Values::F64(values), .. } => values.into_owned(),
            other => other.dense_block(0..other.rows, &mut Vec::new()).to_vec(),
        }
    }

    /// The offsets, indices and values of a [sparse](Self::sparse) matrix, or else the matrix back.
    pub fn into_sparse(self) -> Result<(Vec<usize>, Vec<u32>, Values<'a>), Self> {
        match self.layout {
            Layout::Sparse { offsets, indices } => Ok((offsets.into_owned(), indices.into_owned(), self.values)),
            Layout::Dense(_) => Err(self),
        }
    }

    /// Some rows as `f64`, dense or sparse as the matrix is.
    pub fn block<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Features<'s> {
        let Layout::Sparse { offsets, indices } = &self.layout else {
            return Features::Dense(self.dense_block(rows, scratch));
        };
        let stored = offsets[rows.start]..offsets[rows.end];
        let values = self.values.range(stored.clone(), scratch);
        Features::Sparse(SparseRows::new(&offsets[rows.start..=rows.end], &indices[stored], values))
    }

    /// Some rows, dense and one after another. They are copied only if they do not already lie so.
    pub fn dense_block<'s, T: Float>(&'s self, rows: Range<usize>, buffer: &'s mut Vec<T>) -> &'s [T] {
        let width = self.columns;
        if let Layout::Dense(Order::RowMajor) = self.layout {
            return self.values.range(rows.start * width..rows.end * width, buffer);
        }
        if self.is_sparse() {
            buffer.clear();
        }
        buffer.resize(rows.len() * width, T::default());
        each_precision!(&self.values, slice => match &self.layout {
            Layout::Sparse { offsets, indices } => {
                for (row, out) in rows.zip(buffer.chunks_exact_mut(width.max(1))) {
                    for at in offsets[row]..offsets[row + 1] {
                        out[indices[at] as usize] = convert(slice[at]);
                    }
                }
            }
            Layout::Dense(_) => gather_rows(&slice[rows.start..], self.rows, buffer, width),
        });
        buffer
    }

    /// How many rows make a block that stays in a core's cache.
    pub fn block_rows(&self) -> usize {
        const BLOCK_VALUES: usize = 1 << 14;
        let per_row = self.stored().div_ceil(self.rows.max(1)).max(1);
        (BLOCK_VALUES / per_row).clamp(64, 1024) / 8 * 8
    }

    /// Computes `outputs` numbers for each row, block by block in parallel.
    ///
    /// `work` gets a range of rows, scratch room, and the zeroed output for those rows.
    pub fn map_blocks(
        &self,
        outputs: usize,
        run: &Run,
        work: impl Fn(Range<usize>, &mut Scratch, &mut [f64]) + Sync,
    ) -> Result<Matrix<'static>> {
        const BLOCKS_PER_TASK: usize = 4;
        let (step, mut result) = (self.block_rows(), vec![0.0; self.rows * outputs]);
        let tasks = result.chunks_mut((step * BLOCKS_PER_TASK * outputs).max(1)).enumerate();
        run.try_map(tasks, |(task, out)| {
            let mut scratch = Scratch::new();
            for (block, out) in out.chunks_mut(step * outputs).enumerate() {
                let start = (task * BLOCKS_PER_TASK + block) * step;
                work(start..start + out.len() / outputs, &mut scratch, out);
            }
            Ok(())
        })?;
        Matrix::new(self.rows, outputs, result)
    }

    /// Fails at the first number that is NaN or infinite, and says where it is.
    pub fn require_finite(&self, run: &Run) -> Result<()> {
        const CHUNK: usize = 1 << 18;
        let firsts = each_precision!(&self.values, slice => run.map(slice.chunks(CHUNK).enumerate(), |(i, chunk)| {
            let clean = chunk.iter().fold(true, |all, value| all & value.is_finite());
            (!clean).then(|| i * CHUNK + chunk.iter().take_while(|value| value.is_finite()).count())
        }));
        let Some(at) = firsts.into_iter().flatten().next() else { return Ok(()) };
        let (row, column) = match &self.layout {
            Layout::Dense(Order::RowMajor) => (at / self.columns, at % self.columns),
            Layout::Dense(Order::ColumnMajor) => (at % self.rows, at / self.rows),
            Layout::Sparse { offsets, indices } => (offsets.partition_point(|&o| o <= at) - 1, indices[at] as usize),
        };
        let what = if self.values.at(at).is_nan() { "NaN" } else { "infinity" };
        Err(Error::data(format!("the input holds {what} at row {row}, column {column} (counted from 0)"))
            .with_help("this model needs finite numbers: fill the gaps, or use boosting, which takes them as they are"))
    }
}
