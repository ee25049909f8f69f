//! A classifier's errors: the confusion matrix, calibration, and the curves of two classes.

use std::f64::consts::FRAC_2_PI;

use maud::{Markup, html};
use schuss_core::summary::{CalibrationBin, Metric, OperatingPoint, Ranking, Summary, count};

use super::curves::thinned;
use super::parts::{extremes, figure, plotted, too_few_rows, wide_figure};
use crate::plot::{Axis, Colour, Layer, Plot};
use crate::text::shortened;
use crate::wording::{counted, number, percent, quoted, score, unit};

const MOST_CLASSES: usize = 12;
/// The most classes whose matrix fits in half the page.
const FEW_CLASSES: usize = 6;

pub fn confusion(summary: &Summary) -> Markup {
    let title = "Confusion matrix";
    let (classes, matrix) = (&summary.classes, &summary.details.confusion);
    let square = matrix.len() == classes.len() && matrix.iter().all(|row| row.len() == classes.len());
    let total: f64 = matrix.iter().flatten().sum();
    if !(square && total.is_finite() && total > 0.0) {
        return too_few_rows(title);
    }
    let (labels, cells) = commonest(classes, matrix);
    let upright = labels.iter().map(|label| label.chars().count().max(3)).sum::<usize>() > 24
        && labels.iter().any(|label| label.chars().count() > 3);
    let table = html! {
        @if labels.len() > FEW_CLASSES { p.aside.narrow-only { "Scroll sideways for more classes." } }
        .scroll tabindex="0" {
            table.confusion.upright[upright] {
                thead {
                    tr { td {} th.axis colspan=(labels.len()) { "predicted" } }
                    tr { th.axis { "actual" } @for label in &labels { th scope="col" { span { (label) } } } }
                }
                tbody {
                    @for (actual, (label, row)) in labels.iter().zip(&cells).enumerate() {
                        @let rows = row.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                        tr {
                            th scope="row" { (label) }
                            @for (predicted, &cell) in row.iter().enumerate() {
                                // The pooled classes may be taken for each other, so their cell is neither.
                                @let class = match (actual == predicted, actual < MOST_CLASSES) {
                                    _ if cell == 0.0 => "none",
                                    (true, true) => "right",
                                    (true, false) => "pooled",
                                    (false, _) => "wrong",
                                };
                                td class=(class) style=(format!("--share:{:.2}", cell / rows)) { (amount(cell)) }
                            }
                        }
                    }
                }
            }
        }
    };
    let caption = confusion_caption(classes, matrix, total, unit(summary));
    if labels.len() <= FEW_CLASSES { figure(title, table, &caption) } else { wide_figure(title, table, &caption) }
}

/// The matrix of the commonest classes, in their order, with the others pooled at the end.
fn commonest(classes: &[String], matrix: &[Vec<f64>]) -> (Vec<String>, Vec<Vec<f64>>) {
    let sizes: Vec<f64> = matrix.iter().map(|row| row.iter().sum()).collect();
    let mut kept: Vec<_> = (0..classes.len()).collect();
    kept.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    kept.truncate(MOST_CLASSES);
    kept.sort_unstable();

    let mut labels: Vec<_> = kept.iter().map(|&class| shortened(&classes[class], 24)).collect();
    labels.extend((classes.len() > kept.len()).then(|| format!("{} more", count(classes.len() - kept.len()))));
    let place = |class| kept.binary_search(&class).unwrap_or(kept.len());
    let mut cells = vec![vec![0.0; labels.len()]; labels.len()];
    for (actual, predicted, cell) in entries(matrix) {
        cells[place(actual)][place(predicted)] += cell;
    }
    (labels, cells)
}

fn entries(matrix: &[Vec<f64>]) -> impl Iterator<Item = (usize, usize, f64)> {
    let rows = matrix.iter().enumerate();
    rows.flat_map(|(actual, row)| row.iter().enumerate().map(move |(predicted, &cell)| (actual, predicted, cell)))
}

/// A number of rows, which weights can make fractional.
fn amount(rows: f64) -> String {
    if rows.fract() == 0.0 { count(rows as usize) } else { number(rows) }
}

fn confusion_caption(classes: &[String], matrix: &[Vec<f64>], total: f64, unit: &str) -> String {
    let mistakes = || entries(matrix).filter(|&(actual, predicted, cell)| actual != predicted && cell > 0.0);
    let Some((_, (actual, predicted, cell))) = extremes(mistakes(), |mistake| mistake.2) else {
        return format!("All {} test {unit}s get the right class.", amount(total));
    };
    format!(
        "Of {} test {unit}s, {} get the right class, on the diagonal. The commonest mistake is to predict {} when the \
         truth is {}, as in {} of that class's {} {unit}s.",
        amount(total),
        amount(total - mistakes().map(|mistake| mistake.2).sum::<f64>()),
        quoted(&classes[predicted]),
        quoted(&classes[actual]),
        amount(cell),
        amount(matrix[actual].iter().sum()),
    )
}

pub fn calibration(summary: &Summary) -> Markup {
    let title = "Calibration";
    let usable = |bin: &CalibrationBin| bin.rows > 0 && (bin.predicted + bin.observed).is_finite();
    let bins: Vec<_> = thinned(&summary.details.calibration).into_iter().filter(usable).collect();
    if bins.is_empty() {
        return too_few_rows(title);
    }
    let (x, y) = match &summary.details.ranking {
        Some(ranking) => (format!("probability given to {}", quoted(&ranking.positive)), "share that came true"),
        None if summary.classes.len() == 2 => ("probability given".to_owned(), "share that came true"),
        None => ("probability given to the predicted class".to_owned(), "share that were right"),
    };
    let ranges = bins.iter().map(|bin| {
        let [low, high] = wilson_interval(bin);
        [bin.predicted, low, high]
    });
    let plot = unit_square(&x, y)
        .with(diagonal("perfectly calibrated"))
        .with(Layer::ranges(ranges).named("95% interval"))
        .with(Layer::points(bins.iter().map(|bin| [bin.predicted, bin.observed])));
    plotted(title, plot, &calibration_caption(&bins))
}

fn wilson_interval(bin: &CalibrationBin) -> [f64; 2] {
    let (share, pull) = (bin.observed, 1.96f64.powi(2) / bin.rows as f64);
    let half = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt();
    [-half, half].map(|offset| (share + pull / 2.0 + offset) / (1.0 + pull))
}

fn calibration_caption(bins: &[CalibrationBin]) -> String {
    let gap = |bin: &CalibrationBin| (bin.observed - bin.predicted).abs();
    let rows: f64 = bins.iter().map(|bin| bin.rows as f64).sum();
    let points =
        |of: fn(&CalibrationBin) -> f64| 100.0 * bins.iter().map(|bin| of(bin) * bin.rows as f64).sum::<f64>() / rows;
    // The mean size of a normal error with the binomial's variance.
    let by_chance =
        |bin: &CalibrationBin| (FRAC_2_PI * (bin.predicted * (1.0 - bin.predicted)).max(0.0) / bin.rows as f64).sqrt();
    let off = bins.iter().filter(|bin| {
        let [low, high] = wilson_interval(bin);
        bin.predicted < low - 1e-9 || bin.predicted > high + 1e-9
    });
    let groups = counted(bins.len(), "group");
    let verdict = match extremes(off.clone(), gap) {
        None => format!("None of the {groups} is clearly off the diagonal."),
        Some((_, worst)) => format!(
            "In {} of {groups} the interval misses the diagonal, as 1 in 20 would by chance. The widest such \
             gap is where the model said {} and {} came true.",
            off.count(),
            percent(worst.predicted),
            percent(worst.observed),
        ),
    };
    format!(
        "On average, the probabilities are {:.1} percentage points from what happened; chance alone would give \
         about {:.1}. {verdict}",
        points(gap),
        points(by_chance),
    )
}

pub fn ranking(summary: &Summary) -> Markup {
    match &summary.details.ranking {
        Some(ranking) if !ranking.points.is_empty() => {
            let points = thinned(&ranking.points);
            html! {
                (roc(ranking, &points, summary.test.get(Metric::RocAuc), unit(summary)))
                (precision_recall(ranking, &points, unit(summary)))
                (trade_off(ranking, &points))
            }
        }
        _ if summary.classes.len() == 2 => too_few_rows("ROC and precision-recall curves"),
        _ => html! {},
    }
}

pub fn roc(ranking: &Ranking, points: &[OperatingPoint], area: Option<f64>, unit: &str) -> Markup {
    let place = |point: &OperatingPoint| [point.false_positive_rate, point.recall];
    let curve = [[0.0; 2]].into_iter().chain(points.iter().map(place)).chain([[1.0; 2]]);
    let plot = unit_square("false positive rate", "true positive rate (recall)")
        .with(diagonal("guessing"))
        .with(Layer::line(curve))
        .with(in_use(place(&ranking.chosen)));
    let area = area
        .map(|area| format!(" The area under the curve is {}, where guessing gets 0.5.", score(Metric::RocAuc, area)));
    let caption = format!(
        "At the threshold in use, the model finds {} of the {unit}s of class {} and wrongly picks {} of the others.{}",
        percent(ranking.chosen.recall),
        quoted(&ranking.positive),
        percent(ranking.chosen.false_positive_rate),
        area.unwrap_or_default(),
    );
    plotted("ROC curve", plot, &caption)
}

pub fn precision_recall(ranking: &Ranking, points: &[OperatingPoint], unit: &str) -> Markup {
    let place = |point: &OperatingPoint| [point.recall, point.precision];
    let plot = unit_square("recall", "precision")
        .with(Layer::horizontal(ranking.share).colour(Colour::Grey).dashed().named("guessing"))
        .with(Layer::line(points.iter().map(place)))
        .with(in_use(place(&ranking.chosen)));
    let (chosen, class, share) = (ranking.chosen, quoted(&ranking.positive), percent(ranking.share));
    let caption = if chosen.recall + chosen.false_positive_rate > 0.0 {
        let precision = percent(chosen.precision);
        format!(
            "Of the test {unit}s that the model puts in class {class}, {precision} belong there, \
             against {share} of all {unit}s."
        )
    } else {
        format!("At the threshold in use, the model puts no test {unit} in class {class}, which has {share} of them.")
    };
    plotted("Precision and recall", plot, &caption)
}

fn trade_off(ranking: &Ranking, points: &[OperatingPoint]) -> Markup {
    let chosen = ranking.chosen;
    let line = |of: fn(&OperatingPoint) -> f64| Layer::line(points.iter().map(|point| [point.threshold, of(point)]));
    let plot = unit_square("threshold", "share")
        .with(line(|point| point.precision).named("precision"))
        .with(line(|point| point.recall).colour(Colour::Orange).dashed().named("recall"))
        .with(Layer::vertical(chosen.threshold).colour(Colour::Grey).named("in use"));

    let threshold = |point: &OperatingPoint| score(Metric::Precision, point.threshold);
    let outcome =
        |point: &OperatingPoint| format!("recall {} and precision {}", percent(point.recall), percent(point.precision));
    let mut caption = format!("The threshold in use, {}, gives {}.", threshold(&chosen), outcome(&chosen));
    // Each alternative halves one kind of error. Thresholds fall, so recall rises along the points.
    let lower = points.iter().find(|point| chosen.recall < 1.0 && point.recall >= chosen.recall.midpoint(1.0));
    let higher = points.iter().rfind(|point| {
        chosen.false_positive_rate > 0.0
            && point.recall > 0.0
            && point.false_positive_rate <= chosen.false_positive_rate / 2.0
    });
    caption.extend(
        lower.map(|point| format!(" To miss half as many, lower it to {}: {}.", threshold(point), outcome(point))),
    );
    caption.extend(
        higher
            .map(|point| format!(" To halve the false alarms, raise it to {}: {}.", threshold(point), outcome(point))),
    );
    plotted("The trade-off by threshold", plot, &caption)
}

fn unit_square(x: &str, y: &str) -> Plot {
    Plot::new(Axis::linear(x).covering(0.0, 1.0), Axis::linear(y).covering(0.0, 1.0))
}

fn diagonal(name: &str) -> Layer {
    Layer::guide([0.0; 2], [1.0; 2]).colour(Colour::Grey).dashed().named(name)
}

fn in_use(point: [f64; 2]) -> Layer {
    Layer::ring(point).colour(Colour::Orange).named("threshold in use")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_interval_matches_its_closed_form_at_zero_and_a_half() {
        let interval = |observed| wilson_interval(&CalibrationBin { predicted: 0.5, observed, rows: 10 });
        let z2 = 1.96f64 * 1.96;
        assert!(interval(0.0)[0].abs() < 1e-12 && (interval(0.0)[1] - z2 / (10.0 + z2)).abs() < 1e-12);
        assert!((interval(0.5)[1] - 0.5 - 0.98 / (10.0 + z2).sqrt()).abs() < 1e-12);
    }
}
