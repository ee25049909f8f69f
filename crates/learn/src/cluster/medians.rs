//! The step of k-medians: give each row to its nearest centre, and take each cluster's median.

use schuss_core::{Features, Result, Rows, Run};

use super::centres::{Centres, overflow};
use super::lloyd::{Step, mixed};

pub(super) fn step(rows: &Rows<'_>, centres: &Centres, run: &Run) -> Result<Step> {
    let (x, size) = (rows.x(), rows.x().block_rows());
    let blocks = run.try_map((0..rows.len()).step_by(size), |start| {
        let mut scratch = Vec::new();
        centres
            .cheapest(x.block(start..rows.len().min(start + size), &mut scratch), &mut Vec::new())
            .ok_or_else(overflow)
    })?;
    let (mut members, mut weights) = (vec![Vec::new(); centres.count()], vec![0.0; centres.count()]);
    let (mut cost, mut fingerprint) = (0.0, 1);
    for (row, (cluster, distance)) in
        blocks.into_iter().flatten().enumerate().filter(|&(row, _)| rows.weight(row) > 0.0)
    {
        members[cluster as usize].push(row);
        weights[cluster as usize] += rows.weight(row);
        cost += rows.weight(row) * distance;
        fingerprint = mixed(fingerprint, cluster.into());
    }
    if !cost.is_finite() {
        return Err(overflow());
    }
    let medians = run.try_map(members.iter().zip(centres.iter()), |(members, centre)| {
        Ok(if members.is_empty() { centre.to_vec() } else { column_medians(&rows.take(members), run) })
    })?;
    Ok(Step { weights, centres: medians.concat(), cost, fingerprint })
}

fn column_medians(rows: &Rows<'_>, run: &Run) -> Vec<f64> {
    let (columns, total, mut scratch) = (rows.x().columns(), rows.total_weight(), Vec::new());
    match rows.x().block(0..rows.len(), &mut scratch) {
        Features::Dense(values) => run.map(0..columns, |column| {
            let cells = values[column..].iter().step_by(columns).enumerate();
            median(&mut cells.map(|(row, &value)| (value, rows.weight(row))).collect::<Vec<_>>(), total)
        }),
        Features::Sparse(stored) => {
            let mut cells = vec![Vec::new(); columns];
            for (i, row) in stored.iter().enumerate() {
                row.iter().for_each(|(column, value)| cells[column].push((value, rows.weight(i))));
            }
            let with_zeros = |mut cells: Vec<(f64, f64)>| {
                if cells.len() < rows.len() {
                    cells.push((0.0, (total - cells.iter().map(|cell| cell.1).sum::<f64>()).max(0.0)));
                }
                median(&mut cells, total)
            };
            cells.into_iter().map(with_zeros).collect()
        }
    }
}

/// The middle of the values that have no more than half the `total` weight on either side.
fn median(mut cells: &mut [(f64, f64)], total: f64) -> f64 {
    // What rounding does to a sum of weights must not decide which side has more.
    let (half, slack) = (total / 2.0, 1e-12 * total);
    let (mut below, mut next_above) = (0.0, None);
    while cells.len() > 1 {
        let middle = cells.len() / 2;
        cells.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (lower, upper) = cells.split_at_mut(middle);
        let weight: f64 = lower.iter().map(|cell| cell.1).sum();
        if below + weight >= half - slack {
            (next_above, cells) = (Some(upper[0].0), lower);
        } else {
            (below, cells) = (below + weight, upper);
        }
    }
    let (value, weight) = cells[0];
    next_above.filter(|_| below + weight <= half + slack).map_or(value, |above| value.midpoint(above))
}
