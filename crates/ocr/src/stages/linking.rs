//! Joining the detector's windows into lines.

use super::detector::STRIDE;
use crate::Line;

/// The widest gap within a line, as a share of the capitals' height.
const WIDEST_GAP: f32 = 1.1;

/// A window that holds text, with what it says of its line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub row: usize,
    pub column: usize,
    /// The point of the line's middle in this column.
    pub middle: [f32; 2],
    pub height: f32,
    pub angle: f32,
    pub chance: f32,
    pub lightness: f32,
}

impl Cell {
    /// Whether both speak of one line. Windows on lines that nearly touch point to different middles.
    fn agrees_with(&self, other: &Self) -> bool {
        let (smaller, larger) = (self.height.min(other.height), self.height.max(other.height));
        let [across, down] = [0, 1].map(|axis| other.middle[axis] - self.middle[axis]);
        (down - across * (self.angle + other.angle) / 2.0).abs() < 0.25 * smaller && larger < 1.3 * smaller
    }
}

/// The lines through `cells`, which are in order of row and column, each with its cells' mean chance.
pub(super) fn link(cells: &[Cell]) -> Vec<(Line, f32)> {
    let mut leaders: Vec<usize> = (0..cells.len()).collect();
    let leader = |leaders: &mut [usize], mut cell: usize| {
        while leaders[cell] != cell {
            leaders[cell] = leaders[leaders[cell]];
            cell = leaders[cell];
        }
        cell
    };
    for (number, cell) in cells.iter().enumerate() {
        let last = cell.column + 1 + (WIDEST_GAP * cell.height) as usize / STRIDE;
        for row in cell.row.saturating_sub(1)..=cell.row + 1 {
            let first = cells.partition_point(|other| (other.row, other.column) < (row, cell.column));
            let near = (first..cells.len()).take_while(|&other| (cells[other].row, cells[other].column) <= (row, last));
            for other in near.filter(|&other| cell.agrees_with(&cells[other])) {
                let (ours, theirs) = (leader(&mut leaders, number), leader(&mut leaders, other));
                leaders[ours.max(theirs)] = ours.min(theirs);
            }
        }
    }
    let mut groups = vec![Vec::new(); cells.len()];
    (0..cells.len()).for_each(|number| groups[leader(&mut leaders, number)].push(cells[number]));
    groups.iter().filter(|group| group.len() >= 2).map(|group| fit(group)).collect()
}

/// The least-squares line through the cells' middles, with a sag if it is long.
fn fit(cells: &[Cell]) -> (Line, f32) {
    let weight = |cell: &Cell| f64::from(cell.chance).powi(2);
    let total: f64 = cells.iter().map(weight).sum();
    let mean = |value: &dyn Fn(&Cell) -> f32| {
        (cells.iter().map(|cell| weight(cell) * f64::from(value(cell))).sum::<f64>() / total) as f32
    };
    let (height, [x, y]) = (mean(&|cell| cell.height), [0, 1].map(|axis| mean(&|cell| cell.middle[axis])));
    // A short line's points say little of its slope, so the angle that its windows see counts too.
    let (spread, trust) = (mean(&|cell| (cell.middle[0] - x).powi(2)), 0.5 * height * height);
    let rise = mean(&|cell| (cell.middle[0] - x) * (cell.middle[1] - y)) + trust * mean(&|cell| cell.angle).tan();
    let (angle, light) = ((rise / (spread + trust)).atan(), mean(&|cell| cell.lightness) > 0.5);
    let mut line = Line { start: [x, y], length: 0.0, height, angle, sag: 0.0, light };

    let alongs = cells.iter().map(|cell| line.place_of(cell.middle)[0]);
    let (first, last) = (alongs.clone().fold(0.0, f32::min), alongs.fold(0.0, f32::max));
    (line.start, line.length) = (line.point(first, 0.0), (last - first).max(1.0));
    if line.length > 10.0 * height {
        let arch = |cell: &Cell| 1.0 - (2.0 * line.place_of(cell.middle)[0] / line.length - 1.0).powi(2);
        let usual = mean(&arch);
        let sag = mean(&|cell| (arch(cell) - usual) * line.place_of(cell.middle)[1])
            / (mean(&|cell| (arch(cell) - usual).powi(2)) + 0.005);
        (line.start, line.sag) = (line.point(0.0, -sag * usual), sag);
    }
    (line, cells.iter().map(|cell| cell.chance).sum::<f32>() / cells.len() as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_slanted_lines_that_touch_stay_apart_and_a_wide_gap_ends_one() {
        let mut cells = Vec::new();
        for (row, column) in (0..20).flat_map(|row| (0..60).map(move |column| (row, column))) {
            let (x, y) = (4.0 * column as f32 + 2.0, 4.0 * row as f32 + 2.0);
            for top in [20.0, 32.0].into_iter().filter(|&top| top == 20.0 || !(30..36).contains(&column)) {
                let middle = [x, top + 0.1 * x];
                let cell = Cell { row, column, middle, height: 10.0, angle: 0.1, chance: 0.9, lightness: 0.0 };
                cells.extend(((y - middle[1]).abs() < 5.0).then_some(cell));
            }
        }
        let lines = link(&cells);
        assert_eq!(lines.iter().map(|(line, _)| line.length.round()).collect::<Vec<_>>(), [237.0, 117.0, 92.0]);
        assert!(lines.iter().all(|(line, _)| (line.angle.tan() - 0.1).abs() < 1e-3 && line.sag.abs() < 0.01));
    }
}
