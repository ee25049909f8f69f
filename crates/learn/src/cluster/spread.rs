//! k-means over partitions. It draws the same first centres as on one machine, so those rows travel.

use std::collections::BTreeMap;

use schuss_core::{Error, Merge, Result, Rng, Rows, Run};
use serde::{Deserialize, Serialize};

use super::centres::{Centres, overflow};
use super::lloyd::{self, Step, Totals};
use super::seeding::{DRAWS_PER_CLUSTER, candidates_for, first_least, place_of, running_totals};
use super::{Distance, Init};
use crate::distributed::{Gathered, Handler, Partition, Question, Spread, Turn};

pub(crate) const QUESTIONS: &[Handler] =
    &[Handler::of::<Assign>(), Handler::of::<Draw>(), Handler::of::<Try>(), Handler::of::<FindFarthest>()];

pub(super) fn step(rows: &Spread<'_>, centres: &Centres) -> Result<Step> {
    rows.ask(&Assign(centres.clone()))?.step(centres)
}

/// Draws the first centres, no two of them equal.
pub(super) fn seed(rows: &Spread<'_>, clusters: usize, init: Init, rng: &mut Rng) -> Result<Centres> {
    let (mut chosen, mut totals) =
        (Vec::<Vec<f64>>::new(), Vec::from_iter(rows.partitions.iter().map(|(number, own)| (*number, own.weight))));
    if init == Init::RandomRows {
        for _ in 0..DRAWS_PER_CLUSTER {
            for row in draw(rows, &[], &totals, clusters - chosen.len(), rng)? {
                chosen.extend((!chosen.contains(&row)).then_some(row));
            }
            if chosen.len() == clusters {
                break;
            }
        }
        let weights = Vec::from_iter((0..clusters).map(|at| f64::from(at < chosen.len())));
        chosen.resize(clusters, vec![0.0; rows.columns()]);
        return refill_empty(rows, euclidean(&chosen.concat(), rows.columns()), &weights);
    }
    for so_far in 0..clusters {
        let centres = chosen.concat();
        let mut candidates =
            draw(rows, &centres, &totals, if so_far == 0 { 1 } else { candidates_for(clusters) }, rng)?;
        let Gathered(left) = rows.ask(&Try { centres, candidates: candidates.concat() })?;
        let best = first_least((0..candidates.len()).map(|at| left.values().map(|each| each[at]).sum()));
        totals = left.into_iter().map(|(number, each)| (number, each[best])).collect();
        chosen.push(candidates.swap_remove(best));
    }
    Ok(euclidean(&chosen.concat(), rows.columns()))
}

/// So many rows, drawn by weight times cost at these `centres`, of which each partition has its share of the `totals`.
fn draw(
    rows: &Spread<'_>,
    centres: &[f64],
    totals: &[(usize, f64)],
    count: usize,
    rng: &mut Rng,
) -> Result<Vec<Vec<f64>>> {
    let running = running_totals(totals.iter().map(|total| total.1));
    let total = match running[running.len() - 1] {
        0.0 => return Err(too_alike()),
        total if total.is_finite() => total,
        _ => return Err(overflow()),
    };
    let point = |_| {
        let point = rng.uniform() * total;
        let place = place_of(point, &running);
        (totals[place].0, point - if place == 0 { 0.0 } else { running[place - 1] })
    };
    Ok(rows
        .ask(&Draw { centres: centres.to_vec(), points: (0..count).map(point).collect() })?
        .0
        .into_values()
        .collect())
}

/// Moves the centre of each cluster that has no weight to the row farthest from every other centre.
pub(super) fn refill_empty(rows: &Spread<'_>, centres: Centres, weights: &[f64]) -> Result<Centres> {
    let kept = centres.iter().zip(weights).filter(|(_, weight)| **weight > 0.0).flat_map(|(centre, _)| centre);
    let (mut others, mut values) = (FindFarthest(kept.copied().collect()), centres.values.clone());
    for (centre, _) in values.chunks_exact_mut(centres.columns).zip(weights).filter(|(_, weight)| **weight == 0.0) {
        let farthest = Some(rows.ask(&others)?).filter(|farthest| farthest.cost > 0.0).ok_or_else(too_alike)?;
        centre.copy_from_slice(&farthest.values);
        others.0.extend(farthest.values);
    }
    Ok(centres.moved_to(values))
}

fn euclidean(values: &[f64], columns: usize) -> Centres {
    Centres::new(values.to_vec(), columns, Distance::Euclidean)
}

fn too_alike() -> Error {
    Error::data("there are fewer distinct rows than clusters").with_help("ask for fewer clusters")
}

/// For each partition some centres, and each row's cost at the nearest of them.
#[derive(Default)]
struct Costs(BTreeMap<usize, (Vec<f64>, Vec<f64>)>);

impl Costs {
    /// The merged results of `work` on each partition with its rows' costs at these `centres`; 1 if there are none.
    fn sum<A: Merge>(
        turn: &mut Turn<'_>,
        centres: &[f64],
        work: impl Fn(Partition<'_>, &[f64]) -> Result<A> + Sync,
    ) -> Result<A> {
        let mut known = std::mem::take(turn.memory::<Self>());
        let sum = turn.sum(|part| {
            let (then, costs) = known.0.entry(part.number).or_default();
            if then.is_empty() || !centres.starts_with(then) {
                (*then, *costs) =
                    (Vec::new(), vec![if centres.is_empty() { 1.0 } else { f64::INFINITY }; part.rows.len()]);
            }
            if let added @ [_, ..] = &centres[then.len()..] {
                let added = euclidean(added, part.rows.x().columns());
                let more = part.rows.x().map_blocks(1, turn.run, |rows, scratch, out| {
                    let found = added.cheapest(part.rows.x().block(rows, scratch), &mut Vec::new());
                    out.iter_mut()
                        .enumerate()
                        .for_each(|(at, out)| *out = found.as_ref().map_or(f64::MAX, |all| all[at].1));
                })?;
                costs.iter_mut().zip(more.into_vec()).for_each(|(cost, more)| *cost = cost.min(more));
                *then = centres.to_vec();
            }
            work(part, costs)
        });
        *turn.memory() = known;
        sum
    }
}

#[derive(Serialize, Deserialize)]
struct Assign(Centres);

impl Question for Assign {
    const NAME: &'static str = "assign";
    type Answer = Totals;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Totals> {
        turn.sum(|part| lloyd::totals(part.rows, &self.0, turn.run))
    }
}

/// Asks for the rows at these points of a partition's running total of weighted costs.
#[derive(Serialize, Deserialize)]
struct Draw {
    centres: Vec<f64>,
    points: Vec<(usize, f64)>,
}

impl Question for Draw {
    const NAME: &'static str = "draw";
    type Answer = Gathered<Vec<f64>>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        Costs::sum(turn, &self.centres, |Partition { number, rows, .. }, costs| {
            let running = running_totals(costs.iter().enumerate().map(|(row, cost)| rows.weight(row) * cost));
            let own = self.points.iter().enumerate().filter(|(_, point)| point.0 == number);
            Ok(own.map(|(at, point)| (at, rows.x().take(&[place_of(point.1, &running)]).into_vec())).collect())
        })
    }
}

/// Asks what inertia each partition is left with if one of the candidates joins the centres.
#[derive(Serialize, Deserialize)]
struct Try {
    centres: Vec<f64>,
    candidates: Vec<f64>,
}

impl Try {
    fn inertias(&self, rows: &Rows<'_>, gaps: &[f64], run: &Run) -> Result<Vec<f64>> {
        let (candidates, size) = (euclidean(&self.candidates, rows.x().columns()), rows.x().block_rows());
        let blocks = run.try_map((0..rows.len()).step_by(size), |first| {
            let (mut costs, mut totals) = (Vec::new(), vec![0.0; candidates.count()]);
            candidates.costs(rows.x().block(first..rows.len().min(first + size), &mut Vec::new()), &mut costs);
            for (row, costs) in (first..).zip(costs.chunks_exact(candidates.count())) {
                let gap = if self.centres.is_empty() { f64::INFINITY } else { gaps[row] };
                totals.iter_mut().zip(costs).for_each(|(total, cost)| *total += rows.weight(row) * cost.min(gap));
            }
            Ok(totals)
        })?;
        Ok((0..candidates.count()).map(|at| blocks.iter().map(|totals| totals[at]).sum()).collect())
    }
}

impl Question for Try {
    const NAME: &'static str = "try centres";
    type Answer = Gathered<Vec<f64>>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        let run = turn.run;
        Costs::sum(turn, &self.centres, |part, gaps| {
            Ok(Gathered::from_iter([(part.number, self.inertias(part.rows, gaps, run)?)]))
        })
    }
}

/// Asks for the row with weight that is farthest from these centres; of several, the first.
#[derive(Serialize, Deserialize)]
struct FindFarthest(Vec<f64>);

#[derive(Serialize, Deserialize)]
struct Farthest {
    cost: f64,
    row: usize,
    values: Vec<f64>,
}

impl Merge for Farthest {
    fn merge(&mut self, later: Self) {
        if (later.cost, self.row) > (self.cost, later.row) {
            *self = later;
        }
    }
}

impl Question for FindFarthest {
    const NAME: &'static str = "farthest";
    type Answer = Farthest;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Farthest> {
        Costs::sum(turn, &self.0, |Partition { first, rows, .. }, costs| {
            let counted = costs.iter().copied().enumerate().filter(|&(row, _)| rows.weight(row) > 0.0);
            let (row, cost) = counted.min_by(|a, b| b.1.total_cmp(&a.1)).unwrap_or_default();
            Ok(Farthest { cost, row: first + row, values: rows.x().take(&[row]).into_vec() })
        })
    }
}
