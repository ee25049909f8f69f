//! Every type of model by its name, and the graphs of the simpler ones.

use schuss_core::{Archive, Result};
use serde::Deserialize;

use crate::answers::Answers;
use crate::tensor::Tensor;
use crate::{bayes, features, machines, refusal, trees};

/// The score of a class that training never saw.
pub const ABSENT_CLASS: f64 = -1e30;

/// What the model in `archive` makes of the rows `x`.
pub fn answers<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    match archive.kind() {
        "linear" => linear(archive, x),
        "sgd" => descent(archive, x),
        "linear_machine" => machines::linear(archive, x),
        "kernel_machine" => machines::with_kernel(archive, x),
        "trees" => trees::boosted(archive, x),
        "forest" => trees::forest(archive, x),
        "network" => network(archive, x),
        "bayes" => bayes::answers(archive, x),
        "centroids" => centroids(archive, x),
        "one_vs_all" => one_vs_all(archive, x),
        "committee" => committee(archive, x),
        "chain" => {
            let (earlier, last) = archive.parts().split_at(archive.parts().len() - 1);
            answers(&last[0], earlier.iter().try_fold(x, |x, step| embedding(step, x))?)
        }
        _ => features::made_by(archive, x).map(Answers::features),
    }
}

pub fn embedding<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Tensor<'g>> {
    answers(archive, x)?.embedding.ok_or_else(|| refusal(&format!("{:?} as a transformer", archive.kind())))
}

pub fn linear<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let (coefficients, intercepts) = (archive.array("coefficients")?, archive.array("intercepts")?);
    let scores = x.times(x.graph.matrix(coefficients, intercepts.len())) + x.graph.vector(intercepts);
    Ok(Answers::of_scores(scores, archive.field("classes")?))
}

fn descent<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let answers = linear(archive, x)?;
    let probabilities = match (archive.field("log_odds")?, archive.field("classes")?) {
        (false, _) => None,
        (true, Some(3_usize..)) => answers.scores.map(|scores| scores.log_sigmoid().softmax()),
        (true, _) => answers.probabilities,
    };
    Ok(Answers { probabilities, ..answers })
}

fn network<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    #[derive(Deserialize)]
    struct Layer {
        units: usize,
        activation: String,
    }
    let (mut theta, mut units): (&[f64], usize) = (archive.array("parameters")?, archive.field("inputs")?);
    let (mut outputs, mut embedding) = (x, None);
    for (depth, layer) in archive.field::<Vec<Layer>>("layers")?.into_iter().enumerate() {
        let (biases, weights) = theta.split_off(..(units + 1) * layer.units).unwrap_or_default().split_at(layer.units);
        let sums = outputs.times(x.graph.matrix(weights, layer.units)) + x.graph.vector(biases);
        (embedding, units) = ((depth > 0).then_some(outputs), layer.units);
        outputs = match layer.activation.as_str() {
            "relu" => sums.with("Max", 0.0),
            "sigmoid" => sums.sigmoid(),
            "tanh" => sums.apply("Tanh"),
            "identity" => sums,
            other => return Err(refusal(&format!("the activation {other:?}"))),
        };
    }
    let (scores, classes) = match (archive.field::<String>("head")?.as_str(), units) {
        ("numbers", 1) => (outputs, None),
        ("rates", 1) => (outputs.apply("Exp"), None),
        ("sigmoids", 1) => (outputs, Some(2)),
        ("sigmoids", _) => (outputs.log_sigmoid(), Some(units)),
        ("softmax", _) => (outputs, Some(units)),
        _ => return Err(refusal("a network of several targets")),
    };
    let scores = if units == 2 { scores.columns([1]) - scores.columns([0]) } else { scores };
    Ok(Answers { embedding, ..Answers::of_scores(scores, classes) })
}

/// Each row's squared distance from each of the `points`, measured from their mean so that no digits are lost.
pub fn squared_distances<'g>(x: Tensor<'g>, points: &[f64], width: usize) -> Tensor<'g> {
    let count = points.len() / width;
    let mean = Vec::from_iter((0..width).map(|at| points[at..].iter().step_by(width).sum::<f64>() / count as f64));
    let (x, moved) = (x - x.graph.vector(&mean), |at: usize, point: usize| points[point * width + at] - mean[at]);
    let squares = x.graph.matrix_of([1, count], |_, point| (0..width).map(|at| moved(at, point).powi(2)).sum());
    let products = x.times(x.graph.matrix_of([width, count], |at, point| -2.0 * moved(at, point)));
    (products + squares + (x * x).row_sums()).with("Max", 0.0)
}

fn centroids<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let (centres, width): (&[f64], usize) = (archive.array("centres")?, archive.field("inputs")?);
    let distances = match archive.field::<Option<String>>("distance")?.as_deref() {
        Some("cosine") => -x.unit_rows().times(x.graph.matrix(centres, width).apply("Transpose")) + 1.0,
        Some("manhattan") => (x.spread(1) - x.graph.matrix(centres, width)).apply("Abs").reduce("ReduceSum", 2, false),
        _ => squared_distances(x, centres, width).apply("Sqrt"),
    };
    Ok(Answers { prediction: Some((-distances).place_of_greatest()), ..Answers::features(distances) })
}

fn one_vs_all<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let (classes, owners): (usize, &[u32]) = (archive.field("classes")?, archive.array("member_classes")?);
    let members: Vec<_> = archive.parts().iter().map(|part| answers(part, x)).collect::<Result<_>>()?;
    if classes == 2 {
        return Ok(members[0]);
    }
    let gather = |of: &dyn Fn(&Answers<'g>) -> Option<Tensor<'g>>, absent: f64| {
        let own =
            |class: u32| owners.binary_search(&class).map_or_else(|_| Some(x.zeros() + absent), |at| of(&members[at]));
        Some(Tensor::beside(&(0..classes as u32).map(own).collect::<Option<Vec<_>>>()?))
    };
    let chances = gather(&|member| Some(member.probabilities?.columns([1])), 0.0);
    let scores =
        gather(&|member| member.scores, ABSENT_CLASS).or(chances).ok_or_else(|| refusal("members without scores"))?;
    // Of the likeliest classes, the one with the highest score is predicted.
    let ranks =
        chances.map_or(scores, |all| all.with("Less", all.reduce("ReduceMax", 1, true)).choose(f64::MIN, scores));
    let probabilities = chances.map(|all| all.row_sums().with("Greater", 0.0).choose(all.shares(), scores.softmax()));
    Ok(Answers { prediction: Some(ranks.place_of_greatest()), probabilities, scores: Some(scores), embedding: None })
}

fn committee<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let (weights, hard): (&[f64], bool) = (archive.array("weights")?, archive.field("hard")?);
    let (classes, mut sum): (Option<usize>, _) = (archive.field("classes")?, x.zeros());
    for (part, &weight) in archive.parts().iter().zip(weights) {
        let own = answers(part, x)?;
        let vote = match classes {
            Some(classes) if hard => own.prediction.map(|class| class.one_hot(classes)),
            Some(_) => own.probabilities,
            None => own.prediction,
        };
        sum = sum + vote.ok_or_else(|| refusal(&format!("the vote of {:?}", part.kind())))? * weight;
    }
    let mean = sum / weights.iter().sum::<f64>();
    Ok(match classes {
        None => Answers::of_scores(mean, None),
        Some(_) => {
            Answers { prediction: Some(mean.place_of_greatest()), probabilities: Some(mean), ..Answers::default() }
        }
    })
}
