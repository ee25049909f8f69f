//! Parts of the table where the model is weak.

use schuss_core::Run;
use schuss_core::summary::{Finding, FindingKind, Metric, Segment, count, figure};
use schuss_table::{Cells, Column, Kind, Profile, shorten};

use super::association::edges_of;
use super::{Case, HeldOut};
use crate::statistics::{Estimate, pick};
use crate::{Labelled, Predictions};

const LEAST_ROWS: usize = 25;
const MOST_LISTED: usize = 5;
/// Hundreds of segments are looked at, so chance must be ruled out firmly.
const LEAST_Z: f64 = 4.0;
/// A segment is listed if its loss is this many times the rest's, and is a finding from the second.
const LISTED_RATIO: f64 = 1.4;
const WEAK_RATIO: f64 = 2.0;

/// The worst segment of each column, where it is clearly worse than the other rows.
pub(super) fn find(case: &Case<'_>, held_out: &HeldOut, run: &Run) -> Vec<Segment> {
    let (data, predictions) = &held_out.parts[0];
    let losses = predictions.row_losses(data.target());
    let as_loss = |mean: f64| if case.loss_metric() == Metric::Rmse { mean.sqrt() } else { mean };
    let mean_over = |rows: &[usize]| {
        let weights: Vec<f64> = rows.iter().map(|&row| data.weight_of(row)).collect();
        let groups = data.groups().map(|groups| pick(groups, rows));
        (Estimate::of(&pick(&losses, rows), Some(&weights), groups.as_deref()), weights.iter().sum::<f64>())
    };
    let (overall, total) = mean_over(&(0..losses.len()).collect::<Vec<_>>());
    let least_rows = LEAST_ROWS.max(losses.len() / 50);

    // Log loss is high wherever the classes are mixed. That is a weakness only if the model cannot tell them apart there.
    let has_skill = |rows: &[usize], loss: f64| {
        let own = data.target().take(rows);
        let guessing = Predictions::baseline(&own, None).take(&vec![0; rows.len()]).row_losses(&own);
        case.loss_metric() == Metric::LogLoss && loss < 0.85 * guessing.iter().sum::<f64>() / rows.len() as f64
    };

    let worst_of = |column: &Column| {
        let sized =
            divide(column).into_iter().filter(|(_, rows)| (least_rows..=losses.len() / 2).contains(&rows.len()));
        let judged = sized.filter_map(|(condition, rows)| {
            let (inside, weight) = mean_over(&rows);
            let outside = ((overall.mean * total - inside.mean * weight) / (total - weight)).max(0.0);
            let (loss, loss_elsewhere) = (as_loss(inside.mean), as_loss(outside));
            let clear = inside.mean - outside > LEAST_Z * inside.error.hypot(overall.error)
                && loss > LISTED_RATIO * loss_elsewhere;
            let segment =
                Segment { column: column.name().to_owned(), condition, rows: rows.len(), loss, loss_elsewhere };
            (clear && !has_skill(&rows, loss)).then_some((segment, rows))
        });
        judged.max_by(|a, b| severity(&a.0).total_cmp(&severity(&b.0)))
    };
    let mut found: Vec<(Segment, Vec<usize>)> =
        run.map(data.features().columns(), worst_of).into_iter().flatten().collect();
    found.sort_by(|a, b| severity(&b.0).total_cmp(&severity(&a.0)));

    // Related columns describe the same rows, so a segment must be weak in rows of its own too.
    let (mut segments, mut covered) = (Vec::new(), vec![false; losses.len()]);
    for (segment, rows) in found {
        let own: Vec<usize> = rows.into_iter().filter(|&row| !covered[row]).collect();
        if segments.len() < MOST_LISTED && own.len() >= least_rows && mean_over(&own).0.mean > overall.mean {
            own.into_iter().for_each(|row| covered[row] = true);
            segments.push(segment);
        }
    }
    segments
}

fn severity(segment: &Segment) -> f64 {
    segment.loss / segment.loss_elsewhere.max(f64::MIN_POSITIVE)
}

/// Sets of rows that are simple to describe, each with its description.
fn divide(column: &Column) -> Vec<(String, Vec<usize>)> {
    let rows_where = |holds: &dyn Fn(usize) -> bool| (0..column.len()).filter(|&row| holds(row)).collect::<Vec<_>>();
    let mut sets = vec![("is missing".to_owned(), rows_where(&|row| column.is_gap(row)))];
    match column.cells() {
        Cells::Labels { codes, levels } if column.kind() == Kind::Category => {
            let mut members = vec![Vec::new(); levels.len() + 1];
            codes.iter().enumerate().for_each(|(row, &code)| members[levels.len().min(code as usize)].push(row));
            let named = levels.iter().zip(members).filter(|(_, rows)| rows.len() >= LEAST_ROWS);
            sets.extend(named.map(|(level, rows)| (format!("is \"{}\"", shorten(level, 40)), rows)));
        }
        Cells::Labels { .. } => {}
        Cells::Numbers(values) | Cells::Dates(values) => {
            let (edges, show) = (edges_of(values, 10), |value: f64| Profile::show_value(column.kind(), value));
            for (i, &edge) in edges.iter().enumerate() {
                sets.push((format!("is at most {}", show(edge)), rows_where(&|row| values[row] <= edge)));
                sets.push((format!("is above {}", show(edge)), rows_where(&|row| values[row] > edge)));
                if let Some(&end) = edges.get(i + 2) {
                    let condition = format!("is above {} and at most {}", show(edge), show(end));
                    sets.push((condition, rows_where(&|row| edge < values[row] && values[row] <= end)));
                }
            }
        }
    }
    sets
}

/// A finding for the worst segment, and for the next if it is nearly as bad.
pub(super) fn findings(segments: &[Segment], metric: Metric) -> Vec<Finding> {
    let weak = segments.iter().take(2).enumerate();
    let weak = weak.filter(|(rank, segment)| severity(segment) >= WEAK_RATIO * (1.0 + 0.5 * *rank as f64));
    let finding = |(_, segment): (usize, &Segment)| {
        let Segment { column, condition, rows, loss, loss_elsewhere } = segment;
        let message = format!(
            "The model is weak where \"{column}\" {condition}: its {} is {} on those {} validation rows, against {} on the others.",
            metric.label(),
            figure(*loss),
            count(*rows),
            figure(*loss_elsewhere),
        );
        Finding::note(FindingKind::WeakSegment, message).in_columns([column])
    };
    weak.map(finding).collect()
}
