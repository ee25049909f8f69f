//! Rows that a model keeps, in an archive whose fields `inputs` and `sparse` describe them.

use schuss_core::{Archive, Features, Matrix, Result};
use schuss_kernels::distances::Compressed;

/// The names of a matrix's arrays: its values and, if it is sparse, their columns and each row's number of them.
pub(crate) struct MatrixArrays(pub [&'static str; 3]);

impl MatrixArrays {
    pub fn save(&self, archive: Archive, matrix: &Matrix<'_>) -> Archive {
        let [values, columns, lengths] = self.0;
        match matrix.block(0..matrix.rows(), &mut Vec::new()) {
            Features::Dense(all) => archive.with_array(values, all.to_vec()),
            Features::Sparse(rows) => {
                let all = Compressed::new(Features::Sparse(rows), matrix.columns());
                let counts = all.offsets.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect();
                archive.with_array(values, all.values).with_array(columns, all.indices).with_array(lengths, counts)
            }
        }
    }

    pub fn load(&self, archive: &Archive, rows: usize) -> Result<Matrix<'static>> {
        let [values, columns, lengths] = self.0;
        let inputs: usize = archive.field("inputs")?;
        archive.require(inputs > 0, "it needs at least one input")?;
        if !archive.field::<bool>("sparse")? {
            return Matrix::new(rows, inputs, archive.finite(values, rows.saturating_mul(inputs))?.to_vec());
        }
        let (indices, counts): (&[u32], &[u32]) = (archive.array(columns)?, archive.array(lengths)?);
        archive.require(counts.len() == rows, &format!("array {values:?} should have {rows} rows"))?;
        let mut offsets = vec![0];
        counts.iter().enumerate().for_each(|(row, &count)| offsets.push(offsets[row] + count as usize));
        let values = archive.finite(values, indices.len())?.to_vec();
        Matrix::sparse(inputs, offsets, indices.to_vec(), values).map_err(|fault| archive.inconsistent(fault.message()))
    }
}
