//! Laying rows out for learners that read them one at a time.

use schuss_core::{Float, Matrix, Result};

/// A copy of a column-major matrix with one row after another; `None` for any other matrix.
pub(crate) fn by_rows(x: &Matrix<'_>) -> Result<Option<Matrix<'static>>> {
    fn copied<T: Float>(x: &Matrix<'_>) -> Result<Option<Matrix<'static>>> {
        let mut copy = Vec::<T>::new();
        x.dense_block(0..x.rows(), &mut copy);
        (!copy.is_empty()).then(|| Matrix::new(x.rows(), x.columns(), copy)).transpose()
    }
    match (x.is_sparse(), x.is_single_precision()) {
        (true, _) => Ok(None),
        (_, true) => copied::<f32>(x),
        (_, false) => copied::<f64>(x),
    }
}
