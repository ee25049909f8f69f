//! The report of `schuss ocr train`.

use maud::html;
use schuss_core::summary::{PageScore, ReaderSummary, StageLosses, count};

use super::page;
use super::parts::{Strip, figure, plotted, strips};
use crate::plot::{Axis, Layer, Plot};
use crate::screen::Screen;
use crate::wording::{capitalised, counted, number, percent};
use crate::{Context, Report};

impl Report for ReaderSummary {
    fn terminal(&self, context: &Context) -> String {
        let mut screen = Screen::new(context);
        screen.heading(&subject(self));
        screen.gap();
        let row = |score: &PageScore| {
            vec![score.pages.clone(), format!("{:.3}", score.lines), format!("{:.3}", score.characters)]
        };
        let header = [&format!("word F1 {}", tested(self)), "by lines", "by characters"];
        screen.table(&header, &Vec::from_iter(self.test.iter().map(row)), &[false, true, true]);
        screen.gap();
        screen.files(context);
        screen.finish()
    }

    fn html(&self, context: &Context) -> String {
        let scores = |of: fn(&PageScore) -> f64| {
            let strip = |score: &PageScore| Strip {
                label: score.pages.clone(),
                value: format!("{:.3}", of(score)),
                bar: Some(of(score)),
                ..Strip::default()
            };
            strips(&Vec::from_iter(self.test.iter().map(strip)), &[0.0, 1.0])
        };
        let verdict = html! {
            section #verdict aria-label="Verdict" {
                p.lead { "Word F1 " (tested(self)) ". Real images can be harder: measure them with " code { "schuss ocr ceiling" } "." }
                .figures {
                    (figure("Reading whole lines", scores(|score| score.lines), "The default."))
                    (figure("Cutting lines into characters", scores(|score| score.characters), "The course's three stages."))
                }
            }
        };
        let curves = html! { @for stage in &self.stages { (plotted(&capitalised(&stage.stage), curve(stage), &caption(stage))) } };
        page("Reading text", &subject(self), verdict, [("learning", "Learning", "Learning curves", curves)], context)
    }
}

fn subject(summary: &ReaderSummary) -> String {
    let crops = if summary.crops > 0 { format!(" and {}", counted(summary.crops, "real line")) } else { String::new() };
    format!("A reader of text, from {}{crops}", counted(summary.fonts, "font"))
}

fn tested(summary: &ReaderSummary) -> &'static str {
    if summary.test_fonts { "on generated pages in other fonts" } else { "on generated pages in the same fonts" }
}

fn curve(stage: &StageLosses) -> Plot {
    let points =
        stage.losses.iter().zip(1..).map(|(&loss, at)| [100.0 * f64::from(at) / stage.losses.len() as f64, loss]);
    Plot::new(Axis::linear("percent of training").between(0.0, 100.0), Axis::log("loss on new examples"))
        .with(Layer::curves([points.collect()]))
}

fn caption(stage: &StageLosses) -> String {
    let mut fifths = stage
        .losses
        .rchunks(stage.losses.len().div_ceil(5).max(1))
        .map(|part| part.iter().sum::<f64>() / part.len() as f64);
    let trend = fifths.next().zip(fifths.next()).map(|(last, before)| {
        let change = if last < before { "below" } else { "above" };
        format!(
            " The loss in the last fifth is {}, {} {change} that of the fifth before.",
            number(last),
            percent((last / before - 1.0).abs())
        )
    });
    format!("{} weights.{}", count(stage.weights), trend.unwrap_or_default())
}
