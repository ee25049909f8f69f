//! Models that vote.

use schuss_core::{AnyModel, Archive, Loader, Matrix, Model, Output, Result, Run};

use crate::statistics::greatest;

/// The weighted mean of some models' numbers or probabilities or, if `hard`, each class's share of their votes.
#[derive(Clone, Debug)]
pub struct Committee {
    /// Never empty.
    members: Vec<(f64, AnyModel)>,
    hard: bool,
}

impl Committee {
    /// The name of this model type in a model file.
    pub const KIND: &str = "committee";

    /// Opens what [`Model::to_archive`] saved, and its members with `open`.
    pub fn from_archive(archive: &Archive, open: Loader) -> Result<Self> {
        let models: Vec<AnyModel> = archive.parts().iter().map(open).collect::<Result<_>>()?;
        let (weights, outline) =
            (archive.finite("weights", models.len())?, |model: &AnyModel| (model.inputs(), model.classes()));
        let is_sound =
            weights.iter().sum::<f64>() > 0.0 && models.iter().all(|model| outline(model) == outline(&models[0]));
        archive.require(is_sound, "its members have no weight, or differ in columns or classes")?;
        archive
            .require(archive.field::<Option<usize>>("classes")? == models[0].classes(), "its classes are miscounted")?;
        let hard = archive.field::<bool>("hard")? && models[0].classes().is_some();
        Ok(Self { members: weights.iter().copied().zip(models).collect(), hard })
    }

    fn mean(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let (width, total) = (self.classes().unwrap_or(1), self.members.iter().map(|member| member.0).sum::<f64>());
        let want = if self.hard || self.classes().is_none() { Output::Prediction } else { Output::Probabilities };
        let mut sums = vec![0.0; x.rows() * width];
        for (weight, model) in &self.members {
            let own = model.apply(want, x, run)?.into_vec();
            match self.hard {
                true => {
                    sums.chunks_exact_mut(width).zip(own).for_each(|(votes, class)| votes[class as usize] += weight)
                }
                false => sums.iter_mut().zip(own).for_each(|(sum, own)| *sum += weight * own),
            }
        }
        sums.iter_mut().for_each(|sum| *sum /= total);
        Ok(sums)
    }
}

impl Model for Committee {
    fn inputs(&self) -> usize {
        self.members[0].1.inputs()
    }

    fn classes(&self) -> Option<usize> {
        self.members[0].1.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        match (want, self.classes()) {
            (Output::Prediction | Output::Scores, None) => Matrix::new(x.rows(), 1, self.mean(x, run)?),
            (Output::Probabilities, Some(classes)) => Matrix::new(x.rows(), classes, self.mean(x, run)?),
            (Output::Prediction, Some(classes)) => {
                let first_best = |row: &[f64]| greatest(row) as f64;
                Matrix::new(x.rows(), 1, Vec::from_iter(self.mean(x, run)?.chunks_exact(classes).map(first_best)))
            }
            _ => Err(want.refused_by("this committee")),
        }
    }

    fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("hard", self.hard).with_field("classes", self.classes()))
            .with_array("weights", self.members.iter().map(|member| member.0).collect())
            .with_parts(self.members.iter().map(|member| member.1.to_archive()))
    }
}
