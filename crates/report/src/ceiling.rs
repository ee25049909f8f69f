//! A ceiling analysis as a table and as a plot.

use schuss_core::summary::Ceiling;

use crate::plot::{Axis, Colour, Layer, Plot};
use crate::text::{shortened, text_table};
use crate::wording::{name, number};

/// The table, and a sentence on where to work.
pub fn ceiling_table(ceiling: &Ceiling) -> String {
    let shown = |value: f64| {
        if ceiling.score.abs() <= 1.0 { format!("{value:.3}").replace("-0.000", "0.000") } else { number(value) }
    };
    let stages =
        ceiling.stages.iter().map(|row| vec![format!("+ {}", name(&row.stage)), shown(row.score), shown(row.gain)]);
    let rows: Vec<_> =
        [vec!["nothing".to_owned(), shown(ceiling.score), String::new()]].into_iter().chain(stages).collect();
    let verdict = ceiling.most_promising().map_or("No stage has anything to gain on these cases.".to_owned(), |best| {
        format!("Work on {}: it could gain the most, {}.", name(&best.stage), shown(best.gain))
    });
    let doubt = ceiling.stages.iter().find(|row| row.gain < 0.0 && shown(row.gain) != shown(0.0)).map(|row| {
        format!(
            "\nThe truth of {} lowered the score. Check that it has the form that the next stage takes.",
            name(&row.stage)
        )
    });
    let doubt = doubt.unwrap_or_default();
    format!(
        "{}\n\n{verdict}{doubt}",
        text_table(&["made perfect", &name(&ceiling.metric), "gain"], &rows, &[false, true, true]).trim_end()
    )
}

/// A flight of steps from the pipeline's score to a perfect one's, with a step for each stage.
pub fn ceiling_plot(ceiling: &Ceiling) -> Plot {
    let befores = [ceiling.score].into_iter().chain(ceiling.stages.iter().map(|row| row.score));
    let steps: Vec<_> =
        ceiling.stages.iter().zip(befores).enumerate().map(|(at, (row, before))| (at as f64, before, row)).collect();
    let labels = steps.iter().map(|&(at, _, row)| (at, shortened(&row.stage, 20)));
    let x = Axis::linear("stage made perfect, after those before it")
        .between(-0.6, steps.len() as f64 - 0.4)
        .labelled(labels);
    let blocks = |best: bool| {
        let own = steps.iter().filter(move |step| (Some(step.2) == ceiling.most_promising()) == best);
        own.map(|&(at, before, row)| {
            vec![[at - 0.4, before], [at + 0.4, before], [at + 0.4, row.score], [at - 0.4, row.score]]
        })
    };
    let outlines = |best| blocks(best).map(|corners| [&corners[..], &corners[..1]].concat());
    let notes = steps.iter().map(|&(at, before, row)| ([at, before.midpoint(row.score)], number(row.gain)));
    Plot::new(x, Axis::linear(name(&ceiling.metric)))
        .with(Layer::region(blocks(false)).colour(Colour::Blue))
        .with(Layer::region(blocks(true)).colour(Colour::Orange))
        .with(Layer::curves(outlines(false)).colour(Colour::Blue).thin())
        .with(Layer::curves(outlines(true)).colour(Colour::Orange).thin())
        .with(Layer::horizontal(ceiling.score).colour(Colour::Grey).dashed().named("as it is"))
        .with(Layer::notes(notes))
        .described("What each stage could gain")
}
