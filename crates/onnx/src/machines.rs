//! Support vector machines.

use schuss_core::{Archive, Matrix, Result};
use serde::Deserialize;

use crate::answers::Answers;
use crate::models::{self, squared_distances};
use crate::refusal;
use crate::tensor::Tensor;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Kernel {
    name: String,
    gamma: f64,
    degree: f64,
    coef0: f64,
}

pub fn linear<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let (answers, classes): (_, Option<usize>) = (models::linear(archive, x)?, archive.field("classes")?);
    let calibrated = |&[slope, offset]: &[f64; 2]| {
        let probabilities = Answers::of_scores(answers.scores? * slope + offset, classes).probabilities?;
        Some(favoured(probabilities, answers.prediction?.one_hot(classes?)))
    };
    Ok(Answers { probabilities: archive.array("sigmoid")?.first_chunk().and_then(calibrated), ..answers })
}

pub fn with_kernel<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let (graph, present): (_, &[u32]) = (x.graph, archive.array("present_classes")?);
    let pairs = Vec::from_iter((0..present.len()).flat_map(|a| (a + 1..present.len()).map(move |b| [a, b])));
    let decisions = sums(archive, x, &pairs)? + graph.vector(archive.array("intercepts")?);
    let Some(classes) = archive.field::<Option<usize>>("classes")? else {
        return Ok(Answers::of_scores(decisions, None));
    };

    let [earlier, later] = [0, 1]
        .map(|side| graph.matrix_of([pairs.len(), present.len()], |pair, class| (pairs[pair][side] == class).into()));
    let votes = decisions.count("Greater", 0.0).times(later) + decisions.count("LessOrEqual", 0.0).times(earlier);
    let margins = decisions.times(later - earlier);
    let scores = votes + margins / ((margins.apply("Abs") + 1.0) * 3.0);
    let winner = scores.place_of_greatest().one_hot(present.len());
    let ties_to_first = archive.field::<Option<bool>>("ties_to_first")? == Some(true);
    let chosen = if ties_to_first { votes.place_of_greatest().one_hot(present.len()) } else { winner };
    let to_all = graph.matrix_of([present.len(), classes], |at, class| (present[at] as usize == class).into());
    let sigmoids: &[f64] = archive.array("sigmoids")?;
    let probabilities = (!sigmoids.is_empty()).then(|| {
        let [slopes, offsets] =
            [0, 1].map(|part| graph.matrix_of([1, pairs.len()], |_, pair| sigmoids[2 * pair + part]));
        favoured(coupled(decisions * slopes + offsets, &pairs, present.len()), winner).times(to_all)
    });
    let scores = if classes == 2 { decisions } else { (scores + 1.0).times(to_all) - 1.0 };
    Ok(Answers {
        prediction: Some(chosen.times(to_all).place_of_greatest()),
        probabilities,
        scores: Some(scores),
        embedding: Some(decisions),
    })
}

/// Each machine's value without its intercept.
fn sums<'g>(archive: &Archive, x: Tensor<'g>, pairs: &[[usize; 2]]) -> Result<Tensor<'g>> {
    let (kernel, width): (Kernel, usize) = (archive.field("kernel")?, archive.field("inputs")?);
    let products = |rows: &[f64]| x.times(x.graph.matrix(rows, width).apply("Transpose"));
    let (support, machines) = (dense(archive, "support_vectors", width)?, pairs.len().max(1));
    let likeness = match kernel.name.as_str() {
        "linear" => return Ok(products(&dense(archive, "planes", width)?)),
        _ if support.is_empty() => return Ok(x.zeros()),
        "gaussian" => (squared_distances(x, &support, width) * -kernel.gamma).apply("Exp"),
        "polynomial" => (products(&support) * kernel.gamma + kernel.coef0).with("Pow", kernel.degree),
        "sigmoid" => (products(&support) * kernel.gamma + kernel.coef0).apply("Tanh"),
        other => return Err(refusal(&format!("the {other} kernel"))),
    };
    let (counts, coefficients): (&[u32], &[f64]) =
        (archive.array("support_counts")?, archive.array("dual_coefficients")?);
    let owners = Vec::from_iter(counts.iter().enumerate().flat_map(|(class, &count)| vec![class; count as usize]));
    Ok(likeness.times(x.graph.matrix_of([owners.len(), machines], |row, machine| match pairs.get(machine) {
        None => coefficients[row],
        Some(&[a, b]) if owners[row] == a => coefficients[(b - 1) * owners.len() + row],
        Some(&[a, b]) if owners[row] == b => coefficients[a * owners.len() + row],
        Some(_) => 0.0,
    })))
}

fn dense(archive: &Archive, name: &str, width: usize) -> Result<Vec<f64>> {
    let values: &[f64] = archive.array(name)?;
    if !archive.field::<bool>("sparse")? {
        return Ok(values.to_vec());
    }
    let (lengths, mut offsets): (&[u32], _) = (archive.array(&format!("{name}_lengths"))?, vec![0]);
    if lengths.len().saturating_mul(width) > 1 << 28 {
        return Err(refusal("sparse support rows that would exceed 2 GiB when dense"));
    }
    lengths.iter().enumerate().for_each(|(row, &length)| offsets.push(offsets[row] + length as usize));
    Ok(Matrix::sparse(width, offsets, archive.array::<u32>(&format!("{name}_columns"))?, values)?.into_vec())
}

/// The probabilities that agree best with each pair's log-odds: `(Q + 11ᵀ)⁻¹1`, by Gauss-Jordan elimination.
fn coupled<'g>(log_odds: Tensor<'g>, pairs: &[[usize; 2]], classes: usize) -> Tensor<'g> {
    let (graph, later, earlier) = (log_odds.graph, log_odds.sigmoid(), (-log_odds).sigmoid());
    let [first, second] =
        [0, 1].map(|side| graph.matrix_of([pairs.len(), classes], |pair, class| (pairs[pair][side] == class).into()));
    let diagonal = (later * later).times(first) + (earlier * earlier).times(second);
    // Each cell of a row's system is one of these terms plus 1. The last column is the right-hand side.
    let terms = Tensor::beside(&[diagonal, -(later * earlier), log_odds.zeros()]) + 1.0;
    let term = |[a, b]: [usize; 2]| {
        if a == b { a } else { classes + pairs.binary_search(&[a.min(b), a.max(b)]).unwrap_or(pairs.len()) }
    };
    let mut system = terms
        .columns((0..classes).flat_map(|a| (0..=classes).map(move |b| term([a, b]))))
        .shaped(&[classes, classes + 1]);
    for pivot in 0..classes {
        let (place, unit) =
            (graph.wholes([pivot as i64]), graph.matrix_of([classes, 1], |row, _| (row == pivot).into()));
        let row = system.gather(1, place);
        system = system - (system.gather(2, place) - unit) * (row / row.gather(2, place));
    }
    system.gather(2, graph.wholes([classes as i64])).squeeze(2).with("Max", f64::EPSILON).shares()
}

/// Levels the class that `winner` marks with those above it, and then gives it a sliver more.
fn favoured<'g>(probabilities: Tensor<'g>, winner: Tensor<'g>) -> Tensor<'g> {
    let (own, others) = ((probabilities * winner).row_sums(), probabilities - winner * 2.0);
    // For each rival, the mean of the winner and of all rivals that are at least as likely. The highest is the level.
    let joined = others.spread(1).count("GreaterOrEqual", others.with("Max", 0.0).spread(2));
    let means = ((joined * others.spread(1)).reduce("ReduceSum", 2, false) + own)
        / (joined.reduce("ReduceSum", 2, false) + 1.0);
    let level = means
        .reduce("ReduceMax", 1, true)
        .with("Max", own)
        .with("Min", others.reduce("ReduceMax", 1, true).with("Max", own));
    let (is_levelled, sliver) = (others.with("GreaterOrEqual", level), level * (own + 1.0) * 1e-6);
    let count = others.count("GreaterOrEqual", level).row_sums();
    let changed =
        winner.with("Greater", 0.0).choose(level + sliver, is_levelled.choose(level - sliver / count, probabilities));
    count.with("Greater", 0.0).choose(changed, probabilities)
}
