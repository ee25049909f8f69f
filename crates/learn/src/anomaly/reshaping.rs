//! A Gaussian of columns that are first made more Gaussian.

use schuss_core::{Archive, Learner, Matrix, Model, Output, Result, Rows, Run};

use super::density::statistics;
use super::measure::Measure;
use super::{Density, standardised};
use crate::features::{Power, PowerCurves, Statistics};

/// A curve for each of the first columns, through the range that training saw.
#[derive(Clone, Debug)]
struct Bend {
    /// Each one's mean, deviation, minimum and maximum. A power is fitted to its z-scores, which have no unit.
    ranges: Vec<[f64; 4]>,
    curves: PowerCurves,
}

/// For each row, the z-scores of the first columns, held within their ranges.
fn within(ranges: &[[f64; 4]], rows: &[f64], columns: usize) -> Result<Matrix<'static>> {
    let z = |(&[mean, deviation, low, high], value): (&[f64; 4], &f64)| {
        standardised(value.clamp(low, high), mean, deviation)
    };
    let values: Vec<f64> = rows.chunks_exact(columns).flat_map(|row| ranges.iter().zip(row).map(z)).collect();
    Matrix::new(rows.len() / columns, ranges.len(), values)
}

impl Bend {
    /// Beyond its range a curve goes straight on, since one that levels off would hide any extreme.
    fn apply(&self, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let mut values = x.dense_block(0..x.rows(), &mut Vec::new()).to_vec();
        let bent = self.curves.apply(Output::Embedding, &within(&self.ranges, &values, x.columns())?, run)?.into_vec();
        for (row, bent) in values.chunks_exact_mut(x.columns()).zip(bent.chunks_exact(self.ranges.len())) {
            for ((value, bent), &[_, deviation, low, high]) in row.iter_mut().zip(bent).zip(&self.ranges) {
                *value = bent + standardised(*value, value.clamp(low, high), deviation);
            }
        }
        Matrix::new(x.rows(), x.columns(), values)
    }
}

/// The density of the bent rows.
#[derive(Clone, Debug)]
pub(super) struct Reshaped {
    bend: Bend,
    density: Density,
}

impl Reshaped {
    pub const NAME: &str = "reshaped_gaussian";

    /// Bends the first `count` columns, at least one, and has `fit` learn from the result.
    pub fn fit(rows: &Rows<'_>, count: usize, fit: impl Fn(&Rows<'_>) -> Result<Density>, run: &Run) -> Result<Self> {
        let range = |column: &Statistics| {
            [column.mean, if column.is_constant() { 1.0 } else { column.deviation }, column.minimum, column.maximum]
        };
        let (x, ranges): (_, Vec<_>) = (rows.x(), statistics(rows, run)?[..count].iter().map(range).collect());
        let z = within(&ranges, x.dense_block(0..x.rows(), &mut Vec::new()), x.columns())?;
        let bend = Bend { ranges, curves: Power::new().train(&rows.with_features(z)?, None, run)? };
        let pages = rows.pages().map(|pages| {
            let bend = bend.clone();
            pages.map(move |page, run| page.with_features(bend.apply(page.x(), run)?))
        });
        Ok(Self { density: fit(&rows.with_features(bend.apply(x, run)?)?.with_pages(pages))?, bend })
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let [curves] = archive.parts() else { return Err(archive.inconsistent("its curves are absent")) };
        let (curves, density) = (PowerCurves::from_archive(curves)?, Density::load(archive)?);
        let ranges: Vec<[f64; 4]> = archive.finite("ranges", 4 * curves.inputs())?.as_chunks().0.to_vec();
        let sound = ranges.iter().all(|&[_, deviation, low, high]| deviation > 0.0 && low <= high);
        archive.require(sound && ranges.len() <= density.inputs(), "its curves do not fit its columns")?;
        Ok(Self { bend: Bend { ranges, curves }, density })
    }
}

impl Measure for Reshaped {
    fn inputs(&self) -> usize {
        self.density.inputs()
    }

    fn distances(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        self.density.distances(&self.bend.apply(x, run)?, run)
    }

    fn blame(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        self.density.blame(&self.bend.apply(x, run)?, run)
    }

    fn score(&self, distance: f64) -> f64 {
        self.density.score(distance)
    }

    fn save(&self, archive: Archive) -> Archive {
        (self.density.save(archive).with_field("measure", Self::NAME))
            .with_array("ranges", self.bend.ranges.concat())
            .with_parts([self.bend.curves.to_archive()])
    }
}
