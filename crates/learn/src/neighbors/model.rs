//! Stored rows, and the vote of those nearest to a new one.

use std::ops::Range;

use schuss_core::{Archive, Error, Matrix, Model, Output, Result, Run, Target};
use serde::{Deserialize, Serialize};

use super::Vote;
use super::index::{Index, Wanted};
use crate::link::{ABSENT_CLASS, likeliest};
use crate::matrices::require_inputs;

/// The most rows that are searched for together, which share each sweep over the stored rows.
const QUERIES: usize = 384;
/// The most numbers that those rows, or their lists of neighbours, should take.
const ROOM: usize = 1 << 21;
/// The products that take longer than waking a thread.
const WORTH_SHARING: usize = 1 << 20;

/// Who votes, and how much.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Ballot {
    pub neighbors: usize,
    pub vote: Vote,
    pub smoothing: f64,
    pub weights_count_as_rows: bool,
}

/// The neighbours of some rows: for each in turn the same number of them, nearest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    /// Each neighbour's place among the training rows, counted from 0.
    pub rows: Vec<usize>,
    /// Its distance.
    pub distances: Vec<f64>,
}

/// The training rows, ready to be searched. Those of weight zero are left out.
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows, Run};
/// use schuss_learn::neighbors::NearestNeighbors;
///
/// let model = NearestNeighbors::new().fit(&Rows::new(Matrix::from_rows(&[[0.0, 0.0], [9.0, 9.0], [3.0, 5.0]])))?;
/// let found = model.search(&Matrix::from_rows(&[[3.0, 4.0]]), 2, &Run::new())?;
/// assert_eq!((found.rows, found.distances), (vec![2, 0], vec![1.0, 5.0]));
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Neighborhood {
    pub(super) index: Index,
    /// Each point's place among the training rows.
    pub(super) places: Vec<u32>,
    pub(super) target: Target<'static>,
    pub(super) weights: Vec<f64>,
    pub(super) ballot: Ballot,
    class_shares: Vec<f64>,
}

impl Neighborhood {
    /// The name of this model type in a model file.
    pub const KIND: &str = "neighbors";

    pub(super) fn new(
        index: Index,
        places: Vec<u32>,
        target: Target<'static>,
        weights: Vec<f64>,
        ballot: Ballot,
    ) -> Self {
        let (mut class_shares, total) = (vec![0.0; target.classes().unwrap_or(0)], weights.iter().sum::<f64>());
        target.codes().iter().zip(&weights).for_each(|(&code, weight)| class_shares[code as usize] += weight / total);
        Self { index, places, target, weights, ballot, class_shares }
    }

    /// The rows that it keeps.
    pub fn points(&self) -> &Matrix<'static> {
        &self.index.points
    }

    /// The `count` nearest training rows to each row of `x`, whatever their weights.
    pub fn search(&self, x: &Matrix<'_>, count: usize, run: &Run) -> Result<Found> {
        if !(1..=self.places.len()).contains(&count) {
            let rows = self.places.len();
            return Err(Error::usage(format!("the number of neighbours must be from 1 to {rows}, but it is {count}")));
        }
        let (wanted, mut found) = (Wanted::Nearest(count), Found::default());
        for lists in self.map_queries(x, wanted, run, |rows| self.index.search(x, rows, wanted, run))? {
            lists.iter().for_each(|list| self.report(list, &mut found));
        }
        Ok(found)
    }

    /// For each row of `x`, the training rows that are at most `radius` away.
    pub fn search_within(&self, x: &Matrix<'_>, radius: f64, run: &Run) -> Result<Vec<Found>> {
        if radius.is_nan() || radius < 0.0 {
            return Err(Error::usage(format!("the radius must be at least 0, but it is {radius}")));
        }
        let (wanted, report) = (Wanted::Within(radius), |list: Vec<_>| {
            let mut found = Found::default();
            self.report(&list, &mut found);
            found
        });
        let work = |rows| Ok(Vec::from_iter(self.index.search(x, rows, wanted, run)?.into_iter().map(report)));
        Ok(self.map_queries(x, wanted, run, work)?.into_iter().flatten().collect())
    }

    fn report(&self, list: &[(usize, f64)], found: &mut Found) {
        found.rows.extend(list.iter().map(|&(point, _)| self.places[point] as usize));
        found.distances.extend(list.iter().map(|&(_, distance)| distance));
    }

    fn map_queries<T: Send>(
        &self,
        x: &Matrix<'_>,
        wanted: Wanted,
        run: &Run,
        work: impl Fn(Range<usize>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        require_inputs(self, x)?;
        x.require_finite(run)?;
        self.index.expect(x.rows(), wanted, run)?;
        let count = if let Wanted::Nearest(count) = wanted { count } else { 1 };
        let room_per_row = count.max(self.points().stored() / self.places.len());
        let mut step = (ROOM / room_per_row).clamp(16, QUERIES);
        // No result depends on how the rows are cut, so they may be shared out evenly.
        if self.points().stored().saturating_mul(x.rows()) > WORTH_SHARING {
            step = x.rows().div_ceil(x.rows().div_ceil(step).next_multiple_of(run.threads())).next_multiple_of(16);
        }
        run.try_map((0..x.rows()).step_by(step), |first| work(first..x.rows().min(first + step)))
    }

    /// How many of the neighbours a point counts as.
    fn seats(&self, point: usize) -> f64 {
        if self.ballot.weights_count_as_rows { self.weights[point] } else { 1.0 }
    }

    /// For each row, enough of the nearest points to fill the seats.
    fn candidates(&self, x: &Matrix<'_>, rows: Range<usize>, run: &Run) -> Result<Vec<Vec<(usize, f64)>>> {
        let (neighbors, points) = (self.ballot.neighbors, self.places.len());
        let mut count = neighbors.min(points);
        loop {
            let lists = self.index.search(x, rows.clone(), Wanted::Nearest(count), run)?;
            let seats = |list: &Vec<(usize, f64)>| list.iter().map(|&(point, _)| self.seats(point)).sum::<f64>();
            if count == points || lists.iter().all(|list| seats(list) >= neighbors as f64) {
                return Ok(lists);
            }
            count = (4 * count).min(points);
        }
    }

    /// Replaces each candidate's distance by its share of the vote, and drops those without a seat.
    fn count_votes(&self, list: &mut Vec<(usize, f64)>) {
        let (mut free, nearest) = (self.ballot.neighbors as f64, list[0].1);
        list.retain_mut(|(point, distance)| {
            let seats = self.seats(*point).min(free);
            free -= seats;
            let closeness =
                if self.ballot.vote == Vote::Uniform || *distance == 0.0 { 1.0 } else { nearest / *distance };
            *distance = closeness * if self.ballot.weights_count_as_rows { seats } else { self.weights[*point] };
            seats > 0.0
        });
    }

    /// Adds to `out` what is wanted for a row with these voters.
    fn decide(&self, want: Output, voters: &[(usize, f64)], tally: &mut Vec<f64>, out: &mut Vec<f64>) {
        let total: f64 = voters.iter().map(|&(_, votes)| votes).sum();
        if let Target::Numbers(numbers) = &self.target {
            let numbers = voters.iter().map(|&(point, _)| numbers[point]);
            let mean: f64 = numbers.clone().zip(voters).map(|(number, (_, votes))| number * (votes / total)).sum();
            // Rounding must not take a mean outside its numbers, as it would if they were all equal.
            let (low, high) = numbers.fold((f64::MAX, f64::MIN), |(low, high), y| (low.min(y), high.max(y)));
            return out.push(mean.clamp(low, high));
        }
        let imagined = self.ballot.smoothing / (self.ballot.smoothing + self.ballot.neighbors as f64);
        tally.clear();
        tally.resize(self.class_shares.len(), 0.0);
        voters.iter().for_each(|&(point, votes)| tally[self.target.codes()[point] as usize] += votes);
        for (votes, share) in tally.iter_mut().zip(&self.class_shares) {
            *votes = (1.0 - imagined) * (*votes / total) + imagined * share;
        }
        let score = |class: usize| tally[class].ln().max(ABSENT_CLASS);
        match want {
            Output::Probabilities => out.extend_from_slice(tally),
            Output::Scores if tally.len() == 2 => out.push(score(1) - score(0)),
            Output::Scores => out.extend((0..tally.len()).map(score)),
            _ => out.push(likeliest(tally) as f64),
        }
    }
}

impl Model for Neighborhood {
    fn inputs(&self) -> usize {
        self.points().columns()
    }

    fn classes(&self) -> Option<usize> {
        self.target.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let width = match (want, &self.target) {
            (_, Target::None) => return Err(want.refused_by("a search among rows without a target")),
            (Output::Prediction, _) | (Output::Scores, Target::Numbers(_) | Target::Classes { count: 2, .. }) => 1,
            (Output::Probabilities | Output::Scores, Target::Classes { count, .. }) => *count,
            (_, Target::Numbers(_)) => return Err(want.refused_by("a regression model")),
            _ => return Err(want.refused_by("a classifier")),
        };
        let parts =
            self.map_queries(x, Wanted::Nearest(self.ballot.neighbors.min(self.places.len())), run, |rows| {
                let (mut tally, mut out) = (Vec::new(), Vec::new());
                for mut voters in self.candidates(x, rows, run)? {
                    self.count_votes(&mut voters);
                    self.decide(want, &voters, &mut tally, &mut out);
                }
                Ok(out)
            })?;
        Matrix::new(x.rows(), width, parts.concat())
    }

    fn to_archive(&self) -> Archive {
        self.archive()
    }
}
