//! A table's model in words, if it is a single tree.

use schuss_core::summary::Outline;
use schuss_core::{Error, Result};
use schuss_learn::tree::Forest;
use schuss_workflow::TableModel;

/// The tree down to `depth` splits, with the table's names for columns, categories and classes.
pub fn table_outline(model: &TableModel, depth: usize) -> Result<Outline> {
    let single = match model.members().collect::<Vec<_>>()[..] {
        [(_, _, [only])] => only.downcast::<Forest>().filter(|forest| forest.tree_count() == 1),
        _ => None,
    };
    let single = single.ok_or_else(|| Error::usage("the model is not a single decision tree"))?;
    single.outline(0, depth, &model.feature_names(0), model.classes())
}
