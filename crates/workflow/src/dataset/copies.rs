//! Telling copies of a row from rows that are alike by coincidence.
//!
//! A copy in the test rows flatters a model that memorises. But where the columns have few
//! values, different cases look alike, new ones will too, and holding all of a kind out together
//! would make the score far too gloomy.

use schuss_core::Target;

use super::Dataset;
use crate::Labelled;
use crate::statistics::numbered;

/// Alike rows are a coincidence if independent columns would give this many of them.
const EXPECTED_BY_CHANCE: f64 = 0.05;
/// Alike rows are different cases if their targets differ this often, relative to any two rows'.
const DISAGREEMENT: f64 = 0.25;

/// For each row a group that its copies share; `None` if no row has a copy.
pub(super) fn find(data: &Dataset) -> Option<Vec<u32>> {
    let (rows, columns) = (data.row_count(), data.features().columns());
    let (mut kinds, mut kind_count) = (vec![0; rows], 1);
    for column in columns {
        (kinds, kind_count) = numbered((0..rows).map(|row| (kinds[row], column.key(row))));
        if kind_count == rows {
            return None;
        }
    }
    let answers = answers(data);
    let exact = numbered(kinds.iter().zip(&answers)).0;
    let pairs = |numbers: &[u32]| sizes(numbers).into_iter().map(|size| size * (size - 1.0)).sum::<f64>();
    let differing = 1.0 - pairs(&exact) / pairs(&kinds);
    let differing_anyway = 1.0 - pairs(&answers) / (rows * (rows - 1)) as f64;
    let few_kinds = kind_count < 50 && rows > 20 * kind_count;
    let groups = if differing > DISAGREEMENT * differing_anyway { &exact } else { &kinds };
    if few_kinds || (differing > DISAGREEMENT * differing_anyway && data.target().classes().is_some()) {
        return None;
    }

    let expected = by_chance(data, groups, answers);
    let key = |row: usize| if expected[row] < EXPECTED_BY_CHANCE { Ok(groups[row]) } else { Err(row) };
    let (groups, count) = numbered((0..rows).map(key));
    (count < rows).then_some(groups)
}

/// For each row of a sample, whether one like it elsewhere in its table would be a copy, and no coincidence.
pub(super) fn would_be_copies(data: &Dataset, groups: &[u32]) -> Vec<bool> {
    let expected = by_chance(data, groups, answers(data));
    expected.into_iter().map(|expected| expected * data.thinning < EXPECTED_BY_CHANCE).collect()
}

/// A number for each row that those with the same answer share.
fn answers(data: &Dataset) -> Vec<u32> {
    let answer = |row: usize| match data.target() {
        Target::Numbers(numbers) => numbers[row].to_bits(),
        other => other.codes().get(row).map_or(0, |&class| class.into()),
    };
    numbered((0..data.row_count()).map(answer)).0
}

/// How many rows would be like each, were its cells drawn one by one from the rows outside its group.
fn by_chance(data: &Dataset, groups: &[u32], answers: Vec<u32>) -> Vec<f64> {
    let (rows, columns) = (data.row_count(), data.features().columns());
    let (group_sizes, mut expected) = (sizes(groups), vec![rows as f64; rows]);
    for values in columns.map(|column| numbered((0..rows).map(|row| column.key(row))).0).chain([answers]) {
        let value_sizes = sizes(&values);
        for (row, expected) in expected.iter_mut().enumerate() {
            let own = group_sizes[groups[row] as usize];
            *expected *= ((value_sizes[values[row] as usize] - own).max(0.0) + 0.5) / (rows as f64 - own + 0.5);
        }
    }
    expected
}

/// How often each number occurs.
fn sizes(numbers: &[u32]) -> Vec<f64> {
    let mut sizes = vec![0.0; numbers.iter().max().map_or(0, |&last| last as usize + 1)];
    numbers.iter().for_each(|&number| sizes[number as usize] += 1.0);
    sizes
}

/// The finest groups that part no group of `a` and none of `b`.
pub(super) fn connect(a: &[u32], b: &[u32]) -> Vec<u32> {
    fn root(parents: &mut [usize], mut row: usize) -> usize {
        while parents[row] != row {
            parents[row] = parents[parents[row]];
            row = parents[row];
        }
        row
    }
    let mut parents: Vec<usize> = (0..a.len()).collect();
    for groups in [a, b] {
        let mut first_rows = foldhash::HashMap::default();
        for (row, group) in groups.iter().enumerate() {
            let (first, own) = (root(&mut parents, *first_rows.entry(group).or_insert(row)), root(&mut parents, row));
            parents[own] = first;
        }
    }
    numbered((0..a.len()).map(|row| root(&mut parents, row))).0
}
