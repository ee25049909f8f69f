//! Setting a detector's threshold from rows in partitions.

use schuss_core::{Archive, Result, Run};
use serde::{Deserialize, Serialize};

use super::detector::SCORED_ROWS;
use super::measure::{Measure, open};
use super::sampling::Urn;
use crate::distributed::{Gathered, Handler, Question, Spread, Turn};

pub(crate) const QUESTIONS: &[Handler] = &[Handler::of::<Distances>()];

/// The distances of the rows that a detector would draw on one machine.
pub(super) fn sampled_distances(measure: &dyn Measure, rows: &Spread<'_>, run: &Run) -> Result<Vec<f64>> {
    let urn = Urn::of_total(rows.all.weight, rows.all.counted);
    let tickets = urn.draw(SCORED_ROWS, &mut run.rng(u64::MAX)).into_iter();
    let mut points = tickets.map(|ticket| (ticket as f64 + 0.5) / urn.tickets as f64 * rows.all.weight).peekable();
    let mut passed = 0.0;
    let shares = rows.partitions.iter().map(|(number, own)| {
        let before = passed;
        passed += own.weight;
        (*number, std::iter::from_fn(|| points.next_if(|&point| point < passed)).map(|point| point - before).collect())
    });
    let question = Distances { measure: measure.to_part().to_bytes()?, points: shares.collect() };
    Ok(rows.ask(&question)?.0.into_values().flatten().collect())
}

/// Asks for the distances of the rows at some points of each partition's running weight.
#[derive(Serialize, Deserialize)]
struct Distances {
    measure: Vec<u8>,
    points: Gathered<Vec<f64>>,
}

impl Question for Distances {
    const NAME: &'static str = "distances";
    type Answer = Gathered<Vec<f64>>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        let measure = open(&Archive::from_bytes(&self.measure)?)?;
        turn.sum(|part| {
            let (rows, mut row, mut passed) = (part.rows, 0, part.rows.weight(0));
            let picks = self.points.0.get(&part.number).into_iter().flatten().map(|&point| {
                while passed <= point && row + 1 < rows.len() {
                    (row, passed) = (row + 1, passed + rows.weight(row + 1));
                }
                row
            });
            let distances = measure.measure_all(&rows.x().take(&Vec::from_iter(picks)), turn.run)?;
            Ok(Gathered::from_iter([(part.number, distances)]))
        })
    }
}
