//! Transformers of a matrix.

use schuss_core::{Archive, Result};

use crate::models::embedding;
use crate::proto::Type;
use crate::refusal;
use crate::tensor::Tensor;

/// The features that the transformer in `archive` makes of `x`.
pub fn made_by<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Tensor<'g>> {
    let vector = |name: &str| archive.array(name).map(|values| x.graph.vector(values));
    Ok(match archive.kind() {
        "column_scaling" => (x - vector("centres")?) / vector("spreads")?,
        "fills" => {
            let (gaps, flagged): (_, &[u32]) = (x.apply("IsNaN"), archive.array("flagged")?);
            let (filled, flags) = (
                gaps.choose(vector("values")?, x),
                gaps.cast(Type::Number).columns(flagged.iter().map(|&at| at as usize)),
            );
            if flagged.is_empty() { filled } else { Tensor::beside(&[filled, flags]) }
        }
        "indicators" => {
            let dropped = usize::from(archive.field::<bool>("drop_first")?);
            by_levels(archive, x, |column, _, _, levels| {
                let places = column.place_among(levels).cast(Type::Number) - dropped as f64;
                (levels.len() > dropped).then(|| places.one_hot(levels.len() - dropped))
            })?
        }
        "target_means" => {
            let (means, overall): (&[f64], &[f64]) = (archive.array("means")?, archive.array("overall")?);
            by_levels(archive, x, |column, _, first, levels| {
                let table = [&means[first * overall.len()..][..levels.len() * overall.len()], overall].concat();
                Some(x.graph.matrix(&table, overall.len()).gather(0, column.place_among(levels).squeeze(1)))
            })?
        }
        "recoding" => recoding(archive, x)?,
        "projection" => projection(archive, x)?,
        "polynomial_terms" => polynomial(archive, x)?,
        "power_curves" => powers(archive, x)?,
        "side_by_side" => {
            let mut columns = archive.array::<u32>("columns")?.iter().map(|&column| column as usize);
            let part = |part: &Archive| embedding(part, x.columns(columns.by_ref().take(inputs(part)?)));
            Tensor::beside(&archive.parts().iter().map(part).collect::<Result<Vec<_>>>()?)
        }
        other => return Err(refusal(&format!("a model of the type {other:?}"))),
    })
}

/// The number of columns that a model takes.
fn inputs(archive: &Archive) -> Result<usize> {
    match archive.parts().first() {
        Some(first) if archive.kind() != "side_by_side" => inputs(first),
        _ => archive
            .field::<Option<usize>>("inputs")?
            .ok_or_else(|| refusal(&format!("{:?} beside others", archive.kind()))),
    }
}

/// Replaces each column that has levels by what `encode` makes of it, given its number among those columns,
/// the number of levels before its own, and its levels.
fn by_levels<'g>(
    archive: &Archive,
    x: Tensor<'g>,
    encode: impl Fn(Tensor<'g>, usize, usize, &[f64]) -> Option<Tensor<'g>>,
) -> Result<Tensor<'g>> {
    let (columns, counts): (&[u32], &[u32]) = (archive.array("columns")?, archive.array("level_counts")?);
    let (levels, mut parts, mut first, mut next) = (archive.array::<f64>("levels")?, Vec::new(), 0, 0);
    for (slot, (&column, &count)) in columns.iter().zip(counts).enumerate() {
        let (column, count) = (column as usize, count as usize);
        parts.extend((next < column).then(|| x.columns(next..column)));
        parts.extend(encode(x.columns([column]), slot, first, &levels[first..][..count]));
        (first, next) = (first + count, column + 1);
    }
    let width = archive.field("inputs")?;
    parts.extend((next < width).then(|| x.columns(next..width)));
    if parts.is_empty() { Err(refusal("an encoder that makes no columns")) } else { Ok(Tensor::beside(&parts)) }
}

fn recoding<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Tensor<'g>> {
    let (codes, defaults): (&[f64], &[f64]) = (archive.array("codes")?, archive.array("defaults")?);
    let strangers: &[u8] = archive.array("strangers")?;
    by_levels(archive, x, |column, slot, first, levels| {
        // Where strangers are refused, their place is beyond the table, which is an error when the graph runs.
        let table = [&codes[first..][..levels.len()], &defaults[slot..][..usize::from(strangers[slot] < 2)]].concat();
        let (places, beyond) = (column.place_among(levels), x.graph.wholes([levels.len() as i64]));
        let found = x.graph.vector(&table).gather(0, places);
        Some(if strangers[slot] == 1 { places.with("Equal", beyond).choose(column, found) } else { found })
    })
}

fn projection<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Tensor<'g>> {
    let (mean, variances): (&[f64], &[f64]) = (archive.array("mean")?, archive.array("variances")?);
    let components = x.graph.matrix(archive.array("components")?, mean.len()).apply("Transpose");
    let coordinates = (x - x.graph.vector(mean)).times(components);
    let coordinates = if archive.field("unit_rows")? { coordinates.unit_rows() } else { coordinates };
    let scales =
        Vec::from_iter(variances.iter().map(|&variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 }));
    Ok(if archive.field("whitened")? { coordinates * x.graph.vector(&scales) } else { coordinates })
}

fn polynomial<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Tensor<'g>> {
    let (width, least): (usize, usize) = (archive.field("inputs")?, archive.field("least_degree")?);
    let step = usize::from(archive.field::<bool>("interactions_only")?);
    let mut parts = Vec::from_iter(archive.field::<bool>("constant")?.then(|| x.zeros() + 1.0));
    // The terms of the present degree, and the last column of each.
    let (mut terms, mut lasts) = (x, Vec::from_iter(0..width));
    for degree in 1..=archive.field("degree")? {
        parts.extend((degree >= least && !lasts.is_empty()).then_some(terms));
        if degree < archive.field("degree")? {
            let pairs = lasts
                .iter()
                .enumerate()
                .flat_map(|(term, &last)| (last + step..width).map(move |column| (term, column)));
            let (earlier, columns): (Vec<_>, Vec<_>) = pairs.unzip();
            (terms, lasts) = (terms.columns(earlier) * x.columns(columns.clone()), columns);
        }
    }
    Ok(Tensor::beside(&parts))
}

fn powers<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Tensor<'g>> {
    let (mirrored, x) =
        (archive.field::<String>("family")? == "yeo_johnson", x + x.graph.vector(archive.array("shift")?));
    let logarithms = if mirrored { (x.apply("Abs") + 1.0).apply("Log") * x.apply("Sign") } else { x.apply("Log") };
    // `exp(t) − 1` is `2 tanh(t/2) / (1 − tanh(t/2))`, which keeps its digits near zero.
    let rise = |k: f64, u: Tensor<'g>| {
        let (t, half) = (u * k, (u * (k / 2.0)).apply("Tanh"));
        if k == 0.0 {
            u
        } else {
            t.apply("Abs").with("Less", 1.0).choose(half * 2.0 / (-half + 1.0), t.apply("Exp") - 1.0) / k
        }
    };
    let curve = |(column, &[power, pivot, mean, deviation]): (usize, &[f64; 4])| {
        let u = logarithms.columns([column]);
        let (own, other) = if mirrored && pivot < 0.0 { (power - 2.0, power) } else { (power, power - 2.0) };
        let near = rise(own, u - pivot);
        let far = rise(own, x.graph.number(-pivot)) + rise(other, u) * (-own * pivot).exp();
        let is_near = u.with(if pivot < 0.0 { "Less" } else { "GreaterOrEqual" }, 0.0);
        (if mirrored { is_near.choose(near, far) } else { near } - mean) / deviation
    };
    Ok(Tensor::beside(&Vec::from_iter(archive.array("curves")?.as_chunks().0.iter().enumerate().map(curve))))
}
