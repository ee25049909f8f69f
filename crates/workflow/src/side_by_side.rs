//! Transformers that each take some of the columns.

use schuss_core::{AnyModel, Archive, Features, Loader, Matrix, Model, Output, Result, Run};

/// The embeddings of several models, each of its own columns, joined into one row. It is sparse if any of theirs is.
#[derive(Clone, Debug)]
pub struct SideBySide {
    inputs: usize,
    /// Never empty.
    parts: Vec<(Vec<u32>, AnyModel)>,
}

impl SideBySide {
    /// The name of this model type in a model file.
    pub const KIND: &str = "side_by_side";

    /// Opens what [`Model::to_archive`] saved, and its parts with `open`.
    pub fn from_archive(archive: &Archive, open: Loader) -> Result<Self> {
        let (inputs, mut columns): (usize, &[u32]) = (archive.field("inputs")?, archive.array("columns")?);
        let is_sound = !archive.parts().is_empty() && columns.iter().all(|&column| (column as usize) < inputs);
        archive.require(is_sound, "it has no parts, or a column is out of range")?;
        let part = |part: &Archive| {
            let model = open(part)?;
            let own = columns
                .split_off(..model.inputs())
                .ok_or_else(|| archive.inconsistent("a part has too few columns"))?;
            Ok((own.to_vec(), model))
        };
        Ok(Self { inputs, parts: archive.parts().iter().map(part).collect::<Result<_>>()? })
    }
}

/// These `columns` of `x`, which may repeat. Sparse rows stay sparse.
fn chosen(x: &Matrix<'_>, columns: &[u32]) -> Result<Matrix<'static>> {
    let mut scratch = Vec::new();
    let Some(Features::Sparse(rows)) = x.is_sparse().then(|| x.block(0..x.rows(), &mut scratch)) else {
        let cells = (0..x.rows()).flat_map(|row| columns.iter().map(move |&column| x.get(row, column as usize)));
        return Matrix::new(x.rows(), columns.len(), Vec::from_iter(cells));
    };
    let mut places = Vec::from_iter(columns.iter().copied().zip(0_u32..));
    places.sort_unstable();
    let (mut offsets, mut cells) = (vec![0], Vec::<(u32, f64)>::new());
    for row in rows.iter() {
        let first = cells.len();
        for (&column, &value) in row.indices.iter().zip(row.values) {
            let later = &places[places.partition_point(|place| place.0 < column)..];
            cells.extend(later.iter().take_while(|place| place.0 == column).map(|place| (place.1, value)));
        }
        cells[first..].sort_unstable_by_key(|cell| cell.0);
        offsets.push(cells.len());
    }
    let (indices, values): (Vec<u32>, Vec<f64>) = cells.into_iter().unzip();
    Matrix::sparse(columns.len(), offsets, indices, values)
}

impl Model for SideBySide {
    fn inputs(&self) -> usize {
        self.inputs
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        if want != Output::Embedding {
            return Err(want.refused_by("a transformer"));
        }
        let made = run.try_map(&self.parts, |(columns, model)| {
            if columns.iter().map(|&column| column as usize).eq(0..self.inputs) {
                return model.apply(want, x, run);
            }
            model.apply(want, &chosen(x, columns)?, run)
        })?;
        let (width, sparse) = (made.iter().map(Matrix::columns).sum(), made.iter().any(Matrix::is_sparse));
        let (mut offsets, mut indices, mut values, mut scratch) = (vec![0], Vec::new(), Vec::new(), Vec::new());
        for row in 0..x.rows() {
            let mut first = 0;
            for part in &made {
                match part.block(row..row + 1, &mut scratch) {
                    Features::Dense(own) => {
                        indices.extend((first..first + own.len() as u32).filter(|_| sparse));
                        values.extend(own);
                    }
                    Features::Sparse(rows) => rows.iter().for_each(|own| {
                        indices.extend(own.indices.iter().map(|index| first + index));
                        values.extend(own.values);
                    }),
                }
                first += part.columns() as u32;
            }
            offsets.push(values.len());
        }
        let values: Vec<f64> = values;
        if sparse { Matrix::sparse(width, offsets, indices, values) } else { Matrix::new(x.rows(), width, values) }
    }

    fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("inputs", self.inputs))
            .with_array("columns", self.parts.iter().flat_map(|part| part.0.clone()).collect())
            .with_parts(self.parts.iter().map(|part| part.1.to_archive()))
    }
}
