//! A table's model: its columns, each member's recipe and models, and their blend.

use std::collections::HashMap;

use schuss_core::{Archive, Result, Role};
use schuss_table::recipe::{Derived, Operation};
use schuss_table::{ColumnSpec, Kind};
use serde::Deserialize;

use crate::answers::{Answers, scores_of};
use crate::graph::Graph;
use crate::proto::Type;
use crate::tensor::Tensor;
use crate::{models, outlets, refusal};

#[derive(Deserialize)]
struct Outcome {
    classes: Vec<String>,
}

#[derive(Deserialize)]
struct Threshold {
    positive: usize,
    above: f64,
}

/// For each column its tensor and, if it holds labels, those that stand for a gap.
type Columns<'g> = HashMap<String, (Tensor<'g>, Vec<String>)>;

/// The file for the `archive` of a table's model, which reads its columns by `specs`.
pub fn of_table(archive: &Archive, specs: &[ColumnSpec], role: Role) -> Result<Vec<u8>> {
    let graph = &Graph::default();
    let columns = inputs(graph, specs)?;
    let Some(Outcome { classes }) = archive.field("outcome")? else {
        let parts = archive.parts()[0].parts();
        return graph.file(&outlets(models::answers(&parts[1], features(&parts[0], columns)?)?, role, &[], false), &[]);
    };
    let count = Some(classes.len()).filter(|&count| count > 0);
    let members = archive.parts().iter().filter(|part| part.kind() == "member");
    let members = members.map(|part| member(part, columns.clone(), count)).collect::<Result<Vec<_>>>()?;
    let values = blend(archive.array("weights")?, &members, count);
    let Threshold { positive, above } = archive.field("threshold")?;
    let prediction = match count {
        None => values,
        Some(2) => values.columns([positive]).count(if positive == 1 { "Greater" } else { "LessOrEqual" }, above),
        Some(_) => values.place_of_greatest(),
    };
    let answers = Answers { prediction: Some(prediction), probabilities: count.map(|_| values), ..Answers::default() };
    graph.file(&outlets(answers, role, &classes, false), &classes)
}

fn inputs<'g>(graph: &'g Graph, specs: &[ColumnSpec]) -> Result<Columns<'g>> {
    let beyond = Vec::from_iter(specs.iter().filter(|spec| matches!(spec.kind, Kind::Text | Kind::Date)));
    if !beyond.is_empty() {
        let named =
            Vec::from_iter(beyond.iter().map(|spec| format!("the {} column {:?}", spec.kind.name(), spec.name)));
        return Err(refusal(&named.join(" or ")).with_help("leave that out with --drop, and fit again"));
    }
    let column = |spec: &ColumnSpec| match spec.kind {
        Kind::Category => Some((spec.name.clone(), (graph.input(&spec.name, Type::Text, 1), spec.gap_labels()))),
        Kind::Number => {
            let given = finite(graph.input(&spec.name, Type::Number, 1));
            let numbers = spec.gap_numbers().into_iter().fold(given, |x, gap| x.with("Equal", gap).choose(f64::NAN, x));
            Some((spec.name.clone(), (numbers, Vec::new())))
        }
        _ => None,
    };
    Some(Columns::from_iter(specs.iter().filter_map(column)))
        .filter(|all| !all.is_empty())
        .ok_or_else(|| refusal("a model of no columns"))
}

/// With infinity as a gap.
fn finite(x: Tensor<'_>) -> Tensor<'_> {
    x.apply("IsInf").choose(f64::NAN, x)
}

/// The numbers, or the probabilities, whose scores are the weighted sum of the parts'.
fn blend<'g>(weights: &[f64], parts: &[Tensor<'g>], classes: Option<usize>) -> Tensor<'g> {
    let terms = parts
        .iter()
        .zip(weights)
        .map(|(&part, &weight)| classes.map_or(part, |classes| scores_of(part, classes)) * weight);
    let sum = terms.reduce(|sum, term| sum + term).filter(|_| parts.len() > 1);
    sum.map_or(parts[0], |sum| Answers::of_scores(sum, classes).probabilities.unwrap_or(sum))
}

fn member<'g>(archive: &Archive, columns: Columns<'g>, classes: Option<usize>) -> Result<Tensor<'g>> {
    let (x, copies) = (features(&archive.parts()[0], columns)?, &archive.parts()[1..]);
    let values = |model: &Archive| {
        let answers = models::answers(model, x)?;
        classes
            .map_or(answers.prediction, |_| answers.probabilities)
            .ok_or_else(|| refusal("a classifier without probabilities"))
    };
    let mean = blend(
        &vec![1.0 / copies.len() as f64; copies.len()],
        &copies.iter().map(values).collect::<Result<Vec<_>>>()?,
        classes,
    );
    let scale: &[f64] = archive.array("target_centre_spread")?;
    Ok(match (classes, archive.array::<f64>("log_shift_ceiling_factor")?) {
        (Some(_), _) => mean,
        (None, &[shift, ceiling, factor]) => {
            ((mean * scale[1] + scale[0]).with("Min", ceiling).apply("Exp") * factor - shift).with("Max", 0.0)
        }
        (None, _) => mean * scale[1] + scale[0],
    })
}

fn features<'g>(recipe: &Archive, mut columns: Columns<'g>) -> Result<Tensor<'g>> {
    let find = |columns: &Columns<'g>, name: &str| {
        columns.get(name).cloned().ok_or_else(|| refusal(&format!("the column {name:?}")))
    };
    for derived in recipe.field::<Vec<Derived>>("derived")? {
        let (a, b) = (find(&columns, &derived.columns[0])?.0, find(&columns, &derived.columns[1])?.0);
        let made = match derived.operation {
            Operation::Sum => a + b,
            Operation::Difference => a - b,
            Operation::Product => a * b,
            Operation::Ratio => a / b,
        };
        columns.insert(derived.name(), (finite(made), Vec::new()));
    }
    let step = |step: &Archive| {
        let name: String = step.field("column")?;
        let (column, gaps) = find(&columns, &name)?;
        match (step.kind(), step.field::<String>("part")?.as_str()) {
            ("number", "whole") => Ok(column),
            ("scaling", "whole") => scaled(step, column),
            ("code" | "one_hot" | "commonest" | "level_means", "whole") => encoded(step, column, gaps),
            (kind, part) => Err(refusal(&format!("the step {kind:?} on the {part} of the column {name:?}"))),
        }
    };
    let parts = recipe.parts().iter().map(step).collect::<Result<Vec<_>>>()?;
    if parts.is_empty() { Err(refusal("a model that uses none of its columns")) } else { Ok(Tensor::beside(&parts)) }
}

fn scaled<'g>(step: &Archive, given: Tensor<'g>) -> Result<Tensor<'g>> {
    const TAMED_LIMIT: f64 = 3.0;
    const RAMP_HEIGHT: f64 = 0.7;
    let (numbers, knots): (&[f64], &[f64]) = (step.array("centre_spread_fill")?, step.array("knots")?);
    let value = given.apply("IsNaN").choose(numbers[2], given);
    let scaled = ((value - numbers[0]) / numbers[1]).clamp(-1e100, 1e100);
    let tamed = scaled / ((scaled / TAMED_LIMIT).with("Pow", 2.0) + 1.0).apply("Sqrt");
    let mut parts = vec![if step.field("tamed")? { tamed } else { scaled }];
    if knots.len() > 1 {
        let (starts, ends) = (given.graph.vector(&knots[..knots.len() - 1]), given.graph.vector(&knots[1..]));
        parts.push((value.clamp(starts, ends) - starts) / (ends - starts) * RAMP_HEIGHT);
    }
    parts.extend(step.field::<bool>("flagged")?.then(|| given.apply("IsNaN").cast(Type::Number)));
    Ok(Tensor::beside(&parts))
}

fn encoded<'g>(step: &Archive, labels: Tensor<'g>, gaps: Vec<String>) -> Result<Tensor<'g>> {
    let (graph, levels): (_, Vec<String>) = (labels.graph, step.field("levels")?);
    let (count, of_gap) = (levels.len(), levels.iter().position(String::is_empty).unwrap_or(levels.len()));
    let places = labels
        .look_up(gaps.into_iter().map(|gap| (gap, of_gap as i64)).chain(levels.into_iter().zip(0..)), count as i64);
    let (numbers, unknown) = (places.cast(Type::Number), count as f64);
    Ok(match step.kind() {
        "code" => numbers.with("Equal", unknown).choose(f64::NAN, numbers),
        "one_hot" => numbers.one_hot(count) + numbers.count("Equal", unknown) * graph.vector(step.array("shares")?),
        "commonest" => numbers.one_hot(count),
        _ => {
            let outputs = step.field("outputs")?;
            graph.matrix(&[step.array("evidence")?, &vec![0.0; outputs]].concat(), outputs).gather(0, places.squeeze(1))
        }
    })
}
