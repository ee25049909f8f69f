//! Setting rows aside to decide when to stop.

use schuss_core::{Rng, Rows};

/// Splits `members` into rows to learn from and about `share` to validate on. Every class keeps a
/// row to learn from, and a group goes wholly to one side.
pub(super) fn set_aside(rows: &Rows<'_>, mut members: Vec<usize>, share: f64, rng: &mut Rng) -> [Vec<usize>; 2] {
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
