//! Measuring rows as they come by their [`Encoding`].

use std::sync::Arc;

use schuss_core::{Archive, Matrix, Result, Run};

use super::Density;
use super::encoding::Encoding;
use super::measure::{Measure, open};

/// A measure of the encoded rows.
#[derive(Clone, Debug)]
pub(super) struct Encoded {
    pub encoding: Encoding,
    /// How the features go together.
    pub filler: Density,
    pub measure: Arc<dyn Measure>,
}

impl Encoded {
    pub const NAME: &str = "encoded";

    pub fn load(archive: &Archive) -> Result<Self> {
        let [filler, measure] = archive.parts() else { return Err(archive.inconsistent("a measure is absent")) };
        let (encoding, filler, measure) = (Encoding::load(archive)?, Density::load(filler)?, open(measure)?);
        archive
            .require([filler.inputs(), measure.inputs()] == [encoding.width(); 2], "a measure takes other features")?;
        Ok(Self { encoding, filler, measure })
    }
}

impl Measure for Encoded {
    fn inputs(&self) -> usize {
        self.encoding.inputs()
    }

    fn takes_gaps(&self) -> bool {
        true
    }

    fn distances(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        self.measure.distances(&self.encoding.apply(x, Some(&self.filler))?, run)
    }

    fn blame(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let of_features = self.measure.blame(&self.encoding.apply(x, Some(&self.filler))?, run)?;
        let (mut blame, mut scratch) = (vec![0.0; x.rows() * x.columns()], Vec::new());
        let rows = x.dense_block(0..x.rows(), &mut scratch).chunks_exact(x.columns());
        for ((row, of_inputs), of_features) in
            rows.zip(blame.chunks_exact_mut(x.columns())).zip(of_features.chunks_exact(self.encoding.width()))
        {
            self.encoding.trace(row, of_features, of_inputs);
        }
        Ok(blame)
    }

    fn save(&self, archive: Archive) -> Archive {
        (self.encoding.save(archive.with_field("measure", Self::NAME)))
            .with_parts([self.filler.to_part(), self.measure.to_part()])
    }
}
