//! Matrices and rows over NumPy's memory. The package has already put that in a layout that suits.

use numpy::prelude::*;
use numpy::{Element, PyArray2, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArray};
use pyo3::prelude::*;
use schuss::{Error, Float, Matrix, Order, Result, Rows, Target, Values};

/// The numbers of an array, as they lie in memory.
fn borrow<'a, T: Element, D: numpy::ndarray::Dimension>(array: &'a PyReadonlyArray<'_, T, D>) -> Result<&'a [T]> {
    array.as_slice().map_err(|_| Error::usage("an array must be contiguous and aligned"))
}

#[derive(FromPyObject)]
enum Floats<'py> {
    Double(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
}

/// The package's `Compressed`.
#[derive(FromPyObject)]
pub struct Compressed<'py> {
    shape: (usize, usize),
    offsets: PyReadonlyArray1<'py, usize>,
    indices: PyReadonlyArray1<'py, u32>,
    values: Floats<'py>,
}

/// A matrix that Python owns.
pub enum HeldMatrix<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
    Sparse(Compressed<'py>),
}

// The derived form builds an exception for each variant that does not match, which would
// outweigh the prediction of one row.
impl<'py> FromPyObject<'_, 'py> for HeldMatrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(array) = object.cast::<PyArray2<f64>>() {
            Ok(Self::Double(array.try_readonly()?))
        } else if let Ok(array) = object.cast::<PyArray2<f32>>() {
            Ok(Self::Single(array.try_readonly()?))
        } else {
            object.extract().map(Self::Sparse)
        }
    }
}

impl HeldMatrix<'_> {
    /// The same memory as a matrix.
    pub fn view(&self) -> Result<Matrix<'_>> {
        match self {
            Self::Double(array) => dense(array),
            Self::Single(array) => dense(array),
            Self::Sparse(Compressed { shape, offsets, indices, values }) => {
                let values: Values<'_> = match values {
                    Floats::Double(array) => borrow(array)?.into(),
                    Floats::Single(array) => borrow(array)?.into(),
                };
                Matrix::sparse(shape.1, borrow(offsets)?, borrow(indices)?, values)
            }
        }
    }
}

fn dense<'a, T: Element + Float>(array: &'a PyReadonlyArray2<'_, T>) -> Result<Matrix<'a>> {
    let order = if array.is_c_contiguous() { Order::RowMajor } else { Order::ColumnMajor };
    Matrix::dense(array.shape()[0], array.shape()[1], order, borrow(array)?)
}

/// A copy of a plain, contiguous array of one row, which is quicker to make than a borrow is to register.
pub fn single_row(object: &Bound<'_, PyAny>) -> Option<Matrix<'static>> {
    fn copy<T: Element + Float>(object: &Bound<'_, PyAny>) -> Option<Matrix<'static>> {
        let array = object.cast_exact::<PyArray2<T>>().ok()?;
        let &[1, columns] = array.shape() else { return None };
        Matrix::new(1, columns, array.to_vec().ok()?).ok()
    }
    // A failed cast is slow, so the size of a number picks the one to try.
    match object.cast_exact::<PyUntypedArray>().ok()?.dtype().itemsize() {
        4 => copy::<f32>(object),
        _ => copy::<f64>(object),
    }
}

/// The package's `Rows`.
#[derive(FromPyObject)]
pub struct HeldRows<'py> {
    x: HeldMatrix<'py>,
    numbers: Option<PyReadonlyArray1<'py, f64>>,
    codes: Option<PyReadonlyArray1<'py, u32>>,
    classes: usize,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    categorical: Vec<usize>,
}

impl HeldRows<'_> {
    /// The same memory as rows.
    pub fn view(&self) -> Result<Rows<'_>> {
        let target = match (&self.numbers, &self.codes) {
            (Some(numbers), _) => Target::Numbers(borrow(numbers)?.into()),
            (_, Some(codes)) => Target::Classes { codes: borrow(codes)?.into(), count: self.classes },
            (None, None) => Target::None,
        };
        let rows = Rows::new(self.x.view()?).with_target(target)?.with_categorical(self.categorical.clone())?;
        match &self.weights {
            Some(weights) => rows.with_weights(borrow(weights)?),
            None => Ok(rows),
        }
    }
}
