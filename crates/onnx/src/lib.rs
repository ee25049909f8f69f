//! Models as ONNX graphs, in double precision.
//!
//! It reads a model's archive, so it depends on the file format and on no algorithm. The archive must be that
//! of a model that has been opened, which checks it.

mod answers;
mod bayes;
mod features;
mod graph;
mod machines;
mod models;
mod proto;
mod table;
mod tensor;
mod trees;

use schuss_core::{Archive, Error, Model, Result, Role, Signature};

use self::answers::Answers;
use self::graph::{Graph, Outlet};
use self::proto::{Constant, Type};
pub use self::table::of_table;
use self::tensor::Tensor;

const MOST_INPUTS: usize = 1 << 24;

/// The file for the `archive` of a `model` over a matrix.
pub fn of_matrix(archive: &Archive, model: &dyn Model, signature: &Signature) -> Result<Vec<u8>> {
    archive.require_savable().map_err(|_| refusal("a kernel of your own"))?;
    if signature.text {
        return Err(refusal("the terms of a text"));
    }
    if model.inputs() > MOST_INPUTS {
        return Err(refusal(&format!("dense rows of over {MOST_INPUTS} columns")));
    }
    let graph = &Graph::default();
    let column = |column: usize| {
        let name = signature.names.get(column).map_or(format!("x{column}"), String::clone);
        let Some(levels) = signature.levels_of(column) else { return graph.input(&name, Type::Number, 1) };
        let keys = [(String::new(), -2)].into_iter().chain(levels.iter().cloned().zip(0..));
        let codes = graph.input(&name, Type::Text, 1).look_up(keys, -1).cast(Type::Number);
        codes.with("Equal", -2.0).choose(f64::NAN, codes)
    };
    let x = match signature.names.is_empty() && signature.levels.is_empty() {
        true => graph.input("X", Type::Number, model.inputs()),
        false => Tensor::beside(&Vec::from_iter((0..model.inputs()).map(column))),
    };
    let numbered = Vec::from_iter((0..model.classes().unwrap_or(0)).map(|class| class.to_string()));
    let (classes, are_whole) =
        if signature.classes.is_empty() { (&numbered, true) } else { (&signature.classes, signature.whole_classes) };
    graph.file(&outlets(models::answers(archive, x)?, model.role(), classes, are_whole), classes)
}

/// The results that the file offers, named as `schuss predict` names its columns.
fn outlets<'g>(answers: Answers<'g>, role: Role, classes: &[String], are_whole: bool) -> Vec<Outlet<'g>> {
    let Some(prediction) = answers.prediction.map(|column| column.squeeze(1)) else {
        return Vec::from_iter(answers.embedding.map(|features| ("features", features, Type::Number, vec![None])));
    };
    let (graph, places) = (prediction.graph, prediction.cast(Type::Whole));
    let wholes: Option<Vec<i64>> = classes.iter().map(|class| class.parse().ok().filter(|_| are_whole)).collect();
    let (first, kind) = match wholes {
        _ if role == Role::Clustering => (places, Type::Whole),
        _ if classes.is_empty() => (prediction, Type::Number),
        Some(wholes) => (graph.wholes(wholes).gather(0, places), Type::Whole),
        None => (graph.constant(Constant::texts(classes)).gather(0, places), Type::Text),
    };
    let second = match answers.embedding.filter(|_| role == Role::Clustering) {
        Some(distances) => Some(("distance", distances.reduce("ReduceMin", 1, false), Type::Number, Vec::new())),
        None => answers.probabilities.map(|all| ("probabilities", all, Type::Number, vec![Some(classes.len())])),
    };
    [("prediction", first, kind, Vec::new())].into_iter().chain(second).collect()
}

fn refusal(part: &str) -> Error {
    Error::data(format!("the export to ONNX cannot express {part}"))
}
