//! A sample of the rows along the first components, in groups for colouring.

use schuss_core::summary::{View, figure};
use schuss_core::{Matrix, Run};
use schuss_table::{Cells, Column, date_text};

const VIEWED_ROWS: usize = 1500;
const MOST_COLOURS: usize = 10;

pub(super) fn view(coordinates: &Matrix<'_>, colour: Option<&Column>, run: &Run) -> View {
    let (rows, dimensions) = (run.rng(0).sample(coordinates.rows(), VIEWED_ROWS), coordinates.columns());
    let points = |rows: Vec<usize>| {
        let point = |row| [0, 1, 2].map(|k| if k < dimensions { coordinates.get(row, k) } else { 0.0 });
        rows.into_iter().map(point).collect()
    };
    let groups = colour.map_or_else(|| vec![(String::new(), rows.clone())], |column| groups(column, &rows));
    View {
        dimensions,
        colour: colour.map(|column| column.name().to_owned()),
        groups: groups
            .into_iter()
            .filter(|group| !group.1.is_empty())
            .map(|(name, rows)| (name, points(rows)))
            .collect(),
    }
}

/// The rows of each of the commonest values, or of each quarter of a column of many numbers or dates.
fn groups(column: &Column, rows: &[usize]) -> Vec<(String, Vec<usize>)> {
    let (gaps, mut known): (Vec<usize>, Vec<usize>) = rows.iter().partition(|&&row| column.is_gap(row));
    let amounts = match column.cells() {
        Cells::Numbers(values) => Some((values, figure as fn(f64) -> String)),
        Cells::Dates(values) => Some((values, date_text as fn(f64) -> String)),
        _ => None,
    };
    match amounts {
        Some((values, _)) => known.sort_by(|&a, &b| values[a].total_cmp(&values[b])),
        None => known.sort_by_cached_key(|&row| column.text(row)),
    }
    let alike: Vec<&[usize]> = known.chunk_by(|&a, &b| column.key(a) == column.key(b)).collect();
    let mut groups: Vec<_> = alike.iter().map(|rows| (column.text(rows[0]), rows.to_vec())).collect();
    match amounts {
        _ if groups.len() <= MOST_COLOURS => {}
        Some((values, text)) => {
            let quarter = |row: usize| 4 * known.partition_point(|&other| values[other] < values[row]) / known.len();
            let span = |rows: &[usize]| format!("{} to {}", text(values[rows[0]]), text(values[rows[rows.len() - 1]]));
            groups =
                known.chunk_by(|&a, &b| quarter(a) == quarter(b)).map(|rows| (span(rows), rows.to_vec())).collect();
        }
        None => {
            groups.sort_by_key(|group| std::cmp::Reverse(group.1.len()));
            let others = groups.split_off(MOST_COLOURS - 1).into_iter().flat_map(|group| group.1).collect();
            groups.push(("(others)".to_owned(), others));
        }
    }
    groups.push(("(missing)".to_owned(), gaps));
    groups
}
