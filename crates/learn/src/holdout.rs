//! Setting rows aside to decide when to stop.

use schuss_core::{Rng, Rows};

/// Splits `members` into rows to learn from and about `share` to validate on. Every class keeps a
/// row to learn from, and a group goes wholly to one side.
pub(crate) fn set_aside(rows: &Rows<'_>, mut members: Vec<usize>, share: f64, rng: &mut Rng) -> [Vec<usize>; 2] {
    let class = |row: usize| rows.target().codes().get(row).map_or(0, |&code| code as usize);
    let group = |row: usize| rows.groups().map_or(row, |groups| groups[row] as usize);
    let mut quotas = vec![0; rows.target().classes().unwrap_or(1)];
    members.iter().for_each(|&row| quotas[class(row)] += 1);
    for quota in &mut quotas {
        *quota = ((*quota as f64 * share).round() as i64).min(*quota - 1).max(0);
    }
    members.sort_by_key(|&row| group(row));
    let mut groups: Vec<&[usize]> = members.chunk_by(|&a, &b| group(a) == group(b)).collect();
    rng.shuffle(&mut groups);
    let mut sides = [Vec::new(), Vec::new()];
    for group in groups {
        group.iter().for_each(|&row| quotas[class(row)] -= 1);
        let fits = group.iter().all(|&row| quotas[class(row)] >= 0);
        group.iter().for_each(|&row| quotas[class(row)] += i64::from(!fits));
        sides[usize::from(fits)].extend_from_slice(group);
    }
    sides.iter_mut().for_each(|side| side.sort_unstable());
    sides
}

#[cfg(test)]
mod tests {
    use schuss_core::Matrix;

    use super::*;

    #[test]
    fn a_rare_class_gives_up_its_share_though_that_is_less_than_a_group() {
        // A hundred groups of twenty rows, each with one of the rare class.
        let (codes, groups): (Vec<u32>, Vec<u32>) = (0..2000).map(|row| (u32::from(row % 20 == 0), row / 20)).unzip();
        let rows = Rows::new(Matrix::new(2000, 1, vec![0.0; 2000]).unwrap()).with_classes(codes).unwrap();
        let rows = rows.with_groups(groups).unwrap();
        let [_, held] = set_aside(&rows, (0..2000).collect(), 0.1, &mut Rng::new(0));
        assert_eq!(rows.take(&held).class_weights(), [190.0, 10.0]);
        assert_eq!(held.chunk_by(|a, b| a / 20 == b / 20).count(), 10);
    }
}
