//! Matrices from other crates' types.

#[cfg(feature = "ndarray")]
mod from_ndarray {
    use ndarray::{Array2, ArrayView2, ShapeError};

    use crate::{Error, Float, Matrix, Order, Result};

    /// It borrows an array that is contiguous in either order, and copies any other.
    impl<'a, T: Float> TryFrom<ArrayView2<'a, T>> for Matrix<'a> {
        type Error = Error;

        fn try_from(array: ArrayView2<'a, T>) -> Result<Self> {
            let (rows, columns) = array.dim();
            match (array.to_slice(), array.reversed_axes().to_slice()) {
                (Some(values), _) => Self::new(rows, columns, values),
                (_, Some(values)) => Self::dense(rows, columns, Order::ColumnMajor, values),
                (None, None) => Self::new(rows, columns, Vec::from_iter(array.iter().copied())),
            }
        }
    }

    impl TryFrom<Matrix<'_>> for Array2<f64> {
        type Error = ShapeError;

        fn try_from(matrix: Matrix<'_>) -> Result<Self, ShapeError> {
            Self::from_shape_vec((matrix.rows(), matrix.columns()), matrix.into_vec())
        }
    }

    #[test]
    fn every_layout_gives_the_same_numbers_and_contiguous_ones_are_borrowed() {
        let array = Array2::from_shape_fn((4, 6), |(row, column)| (10 * row + column) as f64);
        for (view, is_borrowed) in
            [(array.view(), true), (array.t(), true), (array.slice(ndarray::s![..;-1, ..;2]), false)]
        {
            let matrix = Matrix::try_from(view).unwrap();
            assert_eq!(matrix.strided::<f64>().unwrap().0.as_ptr() == array.as_ptr(), is_borrowed);
            assert_eq!(Array2::try_from(matrix).unwrap(), view);
        }
    }
}

#[cfg(feature = "arrow")]
mod from_arrow {
    use arrow_array::cast::AsArray;
    use arrow_array::types::{Float32Type, Float64Type};
    use arrow_array::{RecordBatch, downcast_integer_array};

    use crate::{Error, Matrix, Order, Result};

    /// It copies columns of floats, integers and flags. A null is a gap.
    impl TryFrom<&RecordBatch> for Matrix<'static> {
        type Error = Error;

        fn try_from(batch: &RecordBatch) -> Result<Self> {
            let mut values = Vec::with_capacity(batch.num_rows() * batch.num_columns());
            for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
                let mut add = |cells: &mut dyn Iterator<Item = Option<f64>>| {
                    values.extend(cells.map(|cell| cell.unwrap_or(f64::NAN)))
                };
                let column = column.as_ref();
                if let Some(floats) = column.as_primitive_opt::<Float64Type>() {
                    add(&mut floats.iter());
                } else if let Some(floats) = column.as_primitive_opt::<Float32Type>() {
                    add(&mut floats.iter().map(|cell| cell.map(f64::from)));
                } else if let Some(flags) = column.as_boolean_opt() {
                    add(&mut flags.iter().map(|cell| cell.map(f64::from)));
                } else {
                    downcast_integer_array!(
                        column => add(&mut column.iter().map(|cell| cell.map(|whole| i128::from(whole) as f64))),
                        other => return Err(Error::data(format!("column {:?} holds {other}, but a matrix holds numbers", field.name())))
                    );
                }
            }
            Self::dense(batch.num_rows(), batch.num_columns(), Order::ColumnMajor, values)
        }
    }

    #[test]
    fn numbers_of_any_type_become_columns_and_text_is_refused_by_name() {
        use arrow_array::{ArrayRef, BooleanArray, Float32Array, Int16Array, StringArray};
        use std::sync::Arc;

        let mut columns: Vec<(&str, ArrayRef)> = vec![
            ("rooms", Arc::new(Int16Array::from(vec![Some(9), Some(-3), None]).slice(1, 2))),
            ("area", Arc::new(Float32Array::from(vec![0.5, 2.0]))),
            ("sold", Arc::new(BooleanArray::from(vec![true, false]))),
        ];
        let matrix = Matrix::try_from(&RecordBatch::try_from_iter(columns.clone()).unwrap()).unwrap();
        assert_eq!(format!("{:?}", matrix.into_vec()), "[-3.0, 0.5, 1.0, NaN, 2.0, 0.0]");
        columns.push(("town", Arc::new(StringArray::from(vec!["Graz", "Linz"]))));
        let refusal = Matrix::try_from(&RecordBatch::try_from_iter(columns).unwrap()).unwrap_err();
        assert!(refusal.message().contains("\"town\""));
    }
}
