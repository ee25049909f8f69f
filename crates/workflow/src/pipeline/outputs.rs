//! What a model without a target says of each row of a table.

use schuss_core::{Matrix, Model, Output, Result, Role, Run};
use schuss_table::Table;

use super::TableModel;

impl TableModel {
    /// A sentence on what it makes of a category that training did not have.
    pub fn treatment_of_new_categories(&self) -> &'static str {
        if self.role() == Role::Detector { "It counts as a rare one." } else { "It is treated as a typical one." }
    }

    /// What it is for.
    pub fn role(&self) -> Role {
        match self.blend.members[0].1.models[0].role() {
            _ if self.outcome().is_some() => Role::Predictor,
            Role::Predictor => Role::Embedding,
            role => role,
        }
    }

    /// The names of the columns of [`outputs`](Self::outputs).
    pub fn output_names(&self, run: &Run) -> Result<Vec<String>> {
        let named = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        Ok(match self.role() {
            Role::Predictor if self.classes().is_empty() => named(&["prediction"]),
            Role::Predictor => self.classes().iter().map(|class| format!("p_{class}")).collect(),
            Role::Clustering => named(&["prediction", "distance"]),
            Role::Detector => named(&["prediction", "score"]),
            Role::Embedding => {
                let member = &self.blend.members[0].1;
                let mean_row = Matrix::new(1, member.feature_means.len(), member.feature_means.clone())?;
                let width = member.models[0].apply(Output::Embedding, &mean_row, run)?.columns();
                (1..=width).map(|number| format!("pc{number}")).collect()
            }
        })
    }

    /// The numbers that `schuss predict` gives for each row: its number or its probabilities, its cluster and
    /// distance, its coordinates, or whether it is an anomaly and how strange it is.
    pub fn outputs(&self, table: &Table, run: &Run) -> Result<Matrix<'static>> {
        let (role, rows, member) = (self.role(), table.rows(), &self.blend.members[0].1);
        if role == Role::Predictor {
            return Matrix::new(rows, self.classes().len().max(1), self.predict_with(table, run)?.values().to_vec());
        }
        let x = member.recipe.apply(&table.conform(&self.specs())?, run)?;
        let apply = |want| member.models[0].apply(want, &x, run);
        if role == Role::Embedding {
            return apply(Output::Embedding);
        }
        let measures = apply(if role == Role::Clustering { Output::Embedding } else { Output::Scores })?;
        let pairs = apply(Output::Prediction)?.into_vec().into_iter().enumerate().flat_map(|(row, prediction)| {
            [prediction, measures.get(row, if role == Role::Clustering { prediction as usize } else { 0 })]
        });
        Matrix::new(rows, 2, pairs.collect::<Vec<_>>())
    }
}
