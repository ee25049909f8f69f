//! Reading order: rows from the top, and a column of prose to its end before the next.

use crate::Line;

/// The most times that a page is cut within cuts.
const DEEPEST: usize = 24;

/// A word on the page after it is turned level.
#[derive(Clone, Copy, Debug)]
struct Slab {
    number: usize,
    across: [f32; 2],
    middle: f32,
    height: f32,
}

/// The numbers of the words, row by row. Each word is a stretch along a line.
pub(crate) fn rows<'a>(words: impl Iterator<Item = (&'a Line, [f32; 2])> + Clone) -> Vec<Vec<usize>> {
    let level = Line { angle: median(words.clone().map(|(line, _)| line.angle)), ..Line::default() };
    let slab = |(number, (line, extent)): (usize, (&Line, [f32; 2]))| {
        let [start, end] = extent.map(|along| level.place_of(line.point(along, 0.0)));
        // Words of one line share its middle, so that a line at its own angle stays one row.
        let middle = level.place_of(line.point(line.length / 2.0, 0.0))[1];
        Slab { number, across: [start[0], end[0]], middle, height: line.height }
    };
    let mut rows = Vec::new();
    arrange(words.enumerate().map(slab).collect(), 0, &mut rows);
    rows.into_iter().map(|row| row.iter().map(|slab| slab.number).collect()).collect()
}

fn median(values: impl Iterator<Item = f32>) -> f32 {
    let mut values: Vec<f32> = values.collect();
    values.sort_by(f32::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// Cuts at a gutter between columns of prose, or else at the widest gap between blocks, and goes on in each part.
fn arrange(slabs: Vec<Slab>, depth: usize, rows: &mut Vec<Vec<Slab>>) {
    let height = median(slabs.iter().map(|slab| slab.height));
    let parted = |span: fn(&Slab) -> [f32; 2], least: f32| {
        let (cut, _) =
            widest_gap(slabs.iter().map(span)).filter(|&(_, width)| width > least * height && depth < DEEPEST)?;
        Some(slabs.iter().partition::<Vec<Slab>, _>(|slab| span(slab)[1] <= cut))
    };
    // The columns of a table have short cells, and are read across.
    let is_prose = |column: &[Slab]| {
        let rows = plain_rows(column.to_vec());
        rows.len() >= 3 && median(rows.iter().map(|row| row.len() as f32)) >= 4.0 && {
            let steps = rows
                .iter()
                .map(|row| row.windows(2).map(|pair| pair[1].across[0] - pair[0].across[1]).fold(0.0, f32::max));
            median(steps) < 1.5 * height
                || widest_gap(column.iter().map(|slab| slab.across)).is_some() && column.len() >= 9 * rows.len()
        }
    };
    let columns = parted(|slab| slab.across, 1.2).filter(|(left, right)| is_prose(left) && is_prose(right));
    match columns.or_else(|| parted(|slab| [slab.middle - slab.height / 2.0, slab.middle + slab.height / 2.0], 1.5)) {
        Some((first, second)) => [first, second].into_iter().for_each(|part| arrange(part, depth + 1, rows)),
        None => rows.extend(plain_rows(slabs)),
    }
}

/// The start and the width of the widest gap between the spans.
fn widest_gap(spans: impl Iterator<Item = [f32; 2]>) -> Option<(f32, f32)> {
    let mut spans: Vec<_> = spans.collect();
    spans.sort_by(|one, other| one[0].total_cmp(&other[0]));
    let mut reached = spans.first()?[1];
    let gaps = spans.iter().map(|span| {
        let gap = (reached, span[0] - reached);
        reached = reached.max(span[1]);
        gap
    });
    gaps.filter(|gap| gap.1 > 0.0).max_by(|one, other| one.1.total_cmp(&other.1))
}

fn plain_rows(mut slabs: Vec<Slab>) -> Vec<Vec<Slab>> {
    slabs.sort_by(|one, other| one.middle.total_cmp(&other.middle));
    let mut rows: Vec<Vec<Slab>> = Vec::new();
    for slab in slabs {
        match rows.last_mut().filter(|row| slab.middle - row[0].middle < 0.7 * slab.height.min(row[0].height)) {
            Some(row) => row.push(slab),
            None => rows.push(vec![slab]),
        }
    }
    rows.iter_mut().for_each(|row| row.sort_by(|one, other| one.across[0].total_cmp(&other.across[0])));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows of lines at these places with so many words each, on a page that is turned.
    fn ordered(lines: &[(f32, f32, usize)]) -> Vec<Vec<usize>> {
        let page = Line { angle: 0.1, height: 10.0, ..Line::default() };
        let lines = lines
            .iter()
            .map(|&(x, y, words)| (Line { start: page.point(x, y), length: 40.0 * words as f32, ..page }, words));
        let lines: Vec<_> = lines.collect();
        rows(lines.iter().flat_map(|(line, words)| {
            (0..*words).map(move |word| (line, [40.0 * word as f32, 40.0 * word as f32 + 35.0]))
        }))
    }

    #[test]
    fn a_table_is_read_across() {
        let cells =
            [(0.0, 0.0, 2), (0.0, 18.0, 1), (0.0, 36.0, 1), (300.0, 0.0, 1), (300.0, 18.0, 1), (300.0, 36.0, 1)];
        assert_eq!(ordered(&cells), [vec![0, 1, 4], vec![2, 5], vec![3, 6]]);
    }

    #[test]
    fn columns_of_prose_under_a_heading_are_read_one_after_another() {
        let columns =
            [0.0, 230.0, 460.0].into_iter().flat_map(|x| (0..4).map(move |row| (x, 40.0 + 18.0 * row as f32, 5)));
        let rows = ordered(&[(100.0, 0.0, 12)].into_iter().chain(columns).collect::<Vec<_>>());
        assert_eq!((rows.len(), rows.concat()), (13, (0..72).collect()));
    }
}
