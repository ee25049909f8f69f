//! A decision tree: a few questions that tell three species of penguin apart.

use std::path::Path;

use schuss::prelude::*;
use schuss::{Result, plot};

const PENGUINS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/penguins.csv");

/// Returns the accuracy on penguins that the tree has not seen.
pub(crate) fn run(folder: &Path) -> Result<f64> {
    // A tree takes the table as it is: numbers in any unit, categories and gaps.
    let (train, test) = read_table(PENGUINS)?.target("species")?.split(0.25)?;

    // Each question is the one that best sorts the penguins that reach it. More leaves ask more of them.
    for leaves in [2, 3, 6] {
        let scores = DecisionTree::new().leaves(leaves).fit(&train)?.evaluate(&test)?;
        println!("{leaves} leaves: accuracy {:.3}", scores.get(Metric::Accuracy).unwrap_or(f64::NAN));
    }

    let tree = DecisionTree::new().leaves(6).fit(&train)?;
    plot::table_tree(&tree, 5)?.titled("Which penguin is it?").save(folder.join("penguins.png"))?;
    Ok(tree.evaluate(&test)?.get(Metric::Accuracy).unwrap_or(f64::NAN))
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
