//! Drawing rows by their weights.

use std::collections::BTreeSet;

use schuss_core::{Matrix, Rng, Rows};

/// The rows' weight, cut into equal tickets. With whole weights, a ticket is one copy of a row.
pub(super) struct Urn {
    pub tickets: usize,
    /// Where each row's weight ends, in tickets; empty if every row is one ticket.
    ends: Vec<f64>,
}

impl Urn {
    pub fn new(rows: &Rows<'_>) -> Self {
        let Some(weights) = rows.weights() else { return Self { tickets: rows.len(), ends: Vec::new() } };
        let (total, counted) = (rows.total_weight(), weights.iter().filter(|&&weight| weight > 0.0).count());
        let tickets = Self::of_total(total, counted).tickets;
        let mut passed = 0.0;
        let ends = weights.iter().map(|weight| {
            passed += weight;
            passed / total * tickets as f64
        });
        Self { tickets, ends: ends.collect() }
    }

    /// For so many rows with this `total` weight, an urn that gives the tickets themselves.
    pub fn of_total(total: f64, counted: usize) -> Self {
        Self { tickets: (total.round().min(f64::from(u32::MAX)) as usize).max(counted), ends: Vec::new() }
    }

    /// The rows of `wanted` different tickets, or of all, rising.
    pub fn draw(&self, wanted: usize, rng: &mut Rng) -> Vec<usize> {
        if wanted >= self.tickets / 16 {
            return rng.sample(self.tickets, wanted).into_iter().map(|ticket| self.row(ticket)).collect();
        }
        // Floyd's method, whose time does not grow with the number of tickets.
        let mut drawn = BTreeSet::new();
        for last in self.tickets - wanted..self.tickets {
            if !drawn.insert(rng.below(last + 1)) {
                drawn.insert(last);
            }
        }
        drawn.into_iter().map(|ticket| self.row(ticket)).collect()
    }

    /// The rows of `wanted` tickets, each of which is put back.
    pub fn draw_with_replacement(&self, wanted: usize, rng: &mut Rng) -> Vec<usize> {
        (0..wanted).map(|_| self.row(rng.below(self.tickets))).collect()
    }

    fn row(&self, ticket: usize) -> usize {
        if self.ends.is_empty() { ticket } else { self.ends.partition_point(|&end| end <= ticket as f64 + 0.5) }
    }
}

/// At most `most` rows, which stand for all without weights.
pub(super) fn sample(rows: &Rows<'_>, most: usize, mut rng: Rng) -> Matrix<'static> {
    rows.x().take(&Urn::new(rows).draw(most, &mut rng))
}
