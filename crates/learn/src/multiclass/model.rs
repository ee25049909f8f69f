//! The model that holds one binary model for each class.

use schuss_core::{AnyModel, Archive, Attribution, ErrorKind, Loader, Matrix, Model, Output, Result, Run};
use schuss_kernels::softmax::softmax;

use crate::link::ABSENT_CLASS;

/// A binary model for each class that had rows or, of two classes, for the second alone.
///
/// Its scores are the members' own, or their probabilities if they have none. Its probabilities are
/// the members', divided by their sum, and it predicts the most probable class.
#[derive(Clone, Debug)]
pub struct OneVsAllModel {
    classes: usize,
    /// By rising class; never empty.
    members: Vec<(usize, AnyModel)>,
}

impl OneVsAllModel {
    /// The name of this model type in a model file.
    pub const KIND: &str = "one_vs_all";

    pub(super) fn new(classes: usize, members: Vec<(usize, AnyModel)>) -> Self {
        Self { classes, members }
    }

    /// The model that tells `class` from the rest.
    pub fn member(&self, class: usize) -> Option<&AnyModel> {
        self.members.binary_search_by_key(&class, |(own, _)| *own).ok().map(|at| &self.members[at].1)
    }

    /// For each row, each class's probability by its own member. They need not sum to 1.
    pub fn raw_probabilities(&self, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        match self.classes {
            2 => self.members[0].1.apply(Output::Probabilities, x, run),
            classes => Matrix::new(x.rows(), classes, self.gather(Output::Probabilities, 0.0, x, run)?),
        }
    }

    /// Opens what [`Model::to_archive`] saved, and its members with `open`.
    pub fn from_archive(archive: &Archive, open: Loader) -> Result<Self> {
        let (classes, owners): (usize, &[u32]) = (archive.field("classes")?, archive.array("member_classes")?);
        let models: Vec<AnyModel> = archive.parts().iter().map(open).collect::<Result<_>>()?;
        let counted = match classes {
            2 => owners == [1],
            3..100_000 => {
                owners.is_sorted_by(|a, b| a < b) && owners.last().is_some_and(|&last| (last as usize) < classes)
            }
            _ => false,
        };
        archive.require(counted && owners.len() == models.len(), "its members do not match its classes")?;
        let alike = models.iter().all(|model| (model.classes(), model.inputs()) == (Some(2), models[0].inputs()));
        archive.require(alike, "its members are not binary classifiers of the same columns")?;
        Ok(Self::new(classes, owners.iter().map(|&class| class as usize).zip(models).collect()))
    }

    /// Each member's last column of `want`, in its class's place.
    fn gather(&self, want: Output, absent: f64, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let mut all = vec![absent; x.rows() * self.classes];
        for (class, member) in &self.members {
            let own = member.apply(want, x, run)?;
            let (width, own) = (own.columns(), own.into_vec());
            for (line, own) in all.chunks_exact_mut(self.classes).zip(own.chunks_exact(width)) {
                line[*class] = own[width - 1];
            }
        }
        Ok(all)
    }

    fn scores(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let given = unless_refused(self.gather(Output::Scores, ABSENT_CLASS, x, run))?;
        given.map_or_else(|| self.gather(Output::Probabilities, ABSENT_CLASS, x, run), Ok)
    }

    fn predictions(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        // Probabilities round to 0 and 1, where scores still tell the classes apart.
        let scores = self.scores(x, run)?;
        let probabilities = unless_refused(self.gather(Output::Probabilities, 0.0, x, run))?;
        let rank = |at: usize| (probabilities.as_ref().map(|all| all[at]), scores[at]);
        let best = |first: usize| {
            (1..self.classes).fold(0, |best, class| if rank(first + class) > rank(first + best) { class } else { best })
        };
        Ok((0..x.rows()).map(|row| best(row * self.classes) as f64).collect())
    }

    fn normalised(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let (classes, mut all) = (self.classes, self.gather(Output::Probabilities, 0.0, x, run)?);
        let mut unclaimed = Vec::new();
        for (row, line) in all.chunks_exact_mut(classes).enumerate() {
            match line.iter().sum::<f64>() {
                0.0 => unclaimed.push(row),
                total => line.iter_mut().for_each(|probability| *probability /= total),
            }
        }
        if !unclaimed.is_empty() {
            // As log-odds fall, the shares of their sigmoids tend to their softmax.
            let mut shares = self.scores(&x.take(&unclaimed), run)?;
            softmax(&mut shares, classes, classes);
            for (row, shares) in unclaimed.into_iter().zip(shares.chunks_exact(classes)) {
                all[row * classes..][..classes].copy_from_slice(shares);
            }
        }
        Ok(all)
    }
}

/// `None` in place of the error of a model that has no such output.
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    result.map(Some).or_else(|error| if error.kind() == ErrorKind::Usage { Ok(None) } else { Err(error) })
}

impl Model for OneVsAllModel {
    fn inputs(&self) -> usize {
        self.members[0].1.inputs()
    }

    fn classes(&self) -> Option<usize> {
        Some(self.classes)
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        match (want, self.classes) {
            (Output::Scores, 2) => {
                Matrix::new(x.rows(), 1, Vec::from_iter(self.scores(x, run)?.into_iter().skip(1).step_by(2)))
            }
            (Output::Prediction | Output::Probabilities, 2) => self.members[0].1.apply(want, x, run),
            (Output::Scores, classes) => Matrix::new(x.rows(), classes, self.scores(x, run)?),
            (Output::Prediction, _) => Matrix::new(x.rows(), 1, self.predictions(x, run)?),
            (Output::Probabilities, classes) => Matrix::new(x.rows(), classes, self.normalised(x, run)?),
            _ => Err(want.refused_by("a classifier")),
        }
    }

    fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("classes", self.classes))
            .with_array("member_classes", self.members.iter().map(|(class, _)| *class as u32).collect())
            .with_parts(self.members.iter().map(|(_, member)| member.to_archive()))
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        if self.classes == 2 {
            return self.members[0].1.effects(x, attribution, run);
        }
        let line = attribution.columns + 1;
        let mut all = vec![0.0; x.rows() * self.classes * line];
        all.iter_mut().skip(line - 1).step_by(line).for_each(|base| *base = ABSENT_CLASS);
        for (class, member) in &self.members {
            let own = match member.effects(x, attribution, run)? {
                Ok(own) => (own.columns() == line).then(|| own.into_vec())?,
                Err(error) => return Some(Err(error)),
            };
            for (row, own) in all.chunks_exact_mut(self.classes * line).zip(own.chunks_exact(line)) {
                row[class * line..][..line].copy_from_slice(own);
            }
        }
        Some(Matrix::new(x.rows(), self.classes * line, all))
    }
}
