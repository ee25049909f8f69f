//! Each column's extremes, mean and standard deviation, in two passes.

use schuss_core::{Archive, Block, Features, Merge, Pass, Result, Rows, Run, Scratch};
use serde::{Deserialize, Serialize};

use super::output::refuse_infinity;
use crate::distributed::{Question, Turn};

/// What a column held in the training rows of positive weight, gaps aside. All 0 if nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// The total weight of its values.
    pub weight: f64,
    /// The least value.
    pub minimum: f64,
    /// The greatest value.
    pub maximum: f64,
    /// The mean.
    pub mean: f64,
    /// The root of the mean squared distance from the mean.
    pub deviation: f64,
}

impl Statistics {
    /// The statistics of every column. Fails on an infinity.
    pub(super) fn of(rows: &Rows<'_>, run: &Run) -> Result<Vec<Self>> {
        refuse_infinity(rows.x(), run)?;
        let (total, counted) = (rows.total_weight(), rows.counted());
        let mut extents = rows.sum(&ExtentPass { columns: rows.x().columns(), total }, run)?;
        let unstored = |extent: &Extent| if extent.cells < counted { (1.0 - extent.stored).max(0.0) } else { 0.0 };
        let zeros: Vec<f64> = extents.iter().map(unstored).collect();
        for (extent, &share) in extents.iter_mut().zip(&zeros).filter(|(extent, _)| extent.cells < counted) {
            extent.add(0.0, share);
        }
        let pass = SpreadPass { frames: extents.iter().map(Extent::frame).collect(), total };
        let sums = rows.sum(&pass, run)?;
        let finish = |column: usize| {
            let (extent, [centre, reach], (first, second)) = (&extents[column], pass.frames[column], sums[column]);
            if extent.minimum > extent.maximum {
                return Self::default();
            }
            let zero = if zeros[column] > 0.0 { -centre / reach } else { 0.0 };
            let share = extent.share.max(f64::MIN_POSITIVE);
            let (first, second) =
                ((first + zeros[column] * zero) / share, (second + zeros[column] * zero * zero) / share);
            Self {
                weight: if extent.gaps { share * total } else { total },
                minimum: extent.minimum,
                maximum: extent.maximum,
                mean: (centre + reach * first).clamp(extent.minimum, extent.maximum),
                deviation: reach * (second - first * first).max(0.0).sqrt(),
            }
        };
        Ok((0..extents.len()).map(finish).collect())
    }

    /// Whether the values differ by no more than rounding.
    pub fn is_constant(&self) -> bool {
        self.maximum - self.minimum <= 4.0 * f64::EPSILON * self.size()
    }

    /// The greatest distance from 0.
    pub(super) fn size(&self) -> f64 {
        self.minimum.abs().max(self.maximum.abs())
    }

    pub(super) fn save(all: &[Self], archive: Archive) -> Archive {
        let numbers = all.iter().flat_map(|one| [one.weight, one.minimum, one.maximum, one.mean, one.deviation]);
        archive.with_array("statistics", numbers.collect())
    }

    pub(super) fn load(archive: &Archive, columns: usize) -> Result<Vec<Self>> {
        let (fives, _) = archive.finite("statistics", columns.saturating_mul(5))?.as_chunks();
        let one = |&[weight, minimum, maximum, mean, deviation]: &[f64; 5]| Self {
            weight,
            minimum,
            maximum,
            mean,
            deviation,
        };
        Ok(fives.iter().map(one).collect())
    }
}

impl Merge for Statistics {
    fn merge(&mut self, later: Self) {
        if self.weight == 0.0 {
            *self = later;
        } else if later.weight > 0.0 {
            let (weight, half_gap) = (self.weight + later.weight, later.mean / 2.0 - self.mean / 2.0);
            let (own, other) = ((self.weight / weight).sqrt(), (later.weight / weight).sqrt());
            let (minimum, maximum) = (self.minimum.min(later.minimum), self.maximum.max(later.maximum));
            let deviation = (own * self.deviation).hypot(other * later.deviation).hypot(2.0 * own * other * half_gap);
            let mean = (2.0 * (self.mean / 2.0 + later.weight / weight * half_gap)).clamp(minimum, maximum);
            *self = Self { weight, minimum, maximum, mean, deviation };
        }
    }
}

/// Asks for the statistics of every column.
#[derive(Serialize, Deserialize)]
pub(super) struct Describe;

impl Question for Describe {
    const NAME: &'static str = "describe";
    type Answer = Vec<Statistics>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        turn.sum(|part| Statistics::of(part.rows, turn.run))
    }
}

/// Calls `visit` with a column's sum, its number, each stored value and its row's share of `total`.
#[inline]
fn each_cell<S>(block: &Block<'_>, total: f64, sums: &mut [S], visit: impl Fn(&mut S, usize, f64, f64)) {
    let counts = |row: &usize| block.weight(*row) > 0.0;
    match block.x {
        Features::Dense(values) => {
            for row in (0..block.rows).filter(counts) {
                let (share, cells) = (block.weight(row) / total, sums.iter_mut().zip(&values[row * block.columns..]));
                cells.enumerate().for_each(|(column, (sum, &value))| visit(sum, column, value, share));
            }
        }
        Features::Sparse(stored) => {
            for (row, cells) in stored.iter().enumerate().filter(|(row, _)| counts(row)) {
                let share = block.weight(row) / total;
                cells.iter().for_each(|(column, value)| visit(&mut sums[column], column, value, share));
            }
        }
    }
}

/// Weights are shares of the total, so that no sum can overflow.
#[derive(Clone)]
struct Extent {
    /// The stored cells, gaps included, and their share of the weight.
    cells: usize,
    stored: f64,
    gaps: bool,
    share: f64,
    sum: f64,
    minimum: f64,
    maximum: f64,
}

impl Extent {
    #[inline]
    fn add(&mut self, value: f64, share: f64) {
        if value.is_nan() {
            self.gaps = true;
            return;
        }
        self.share += share;
        self.sum += share * value;
        self.minimum = self.minimum.min(value);
        self.maximum = self.maximum.max(value);
    }

    /// A rough mean and half the range. Squares in these terms neither cancel nor overflow.
    fn frame(&self) -> [f64; 2] {
        let centre = (self.sum / self.share).max(self.minimum).min(self.maximum);
        [centre, (self.maximum / 2.0 - self.minimum / 2.0).max(f64::MIN_POSITIVE)]
    }
}

impl Merge for Extent {
    fn merge(&mut self, later: Self) {
        self.cells += later.cells;
        self.stored += later.stored;
        self.gaps |= later.gaps;
        self.share += later.share;
        self.sum += later.sum;
        self.minimum = self.minimum.min(later.minimum);
        self.maximum = self.maximum.max(later.maximum);
    }
}

#[derive(Serialize)]
struct ExtentPass {
    columns: usize,
    total: f64,
}

impl Pass for ExtentPass {
    type Sum = Vec<Extent>;

    fn zero(&self) -> Vec<Extent> {
        let (minimum, maximum) = (f64::INFINITY, f64::NEG_INFINITY);
        vec![Extent { cells: 0, stored: 0.0, gaps: false, share: 0.0, sum: 0.0, minimum, maximum }; self.columns]
    }

    fn sum_size(&self) -> usize {
        7 * self.columns
    }

    fn add(&self, block: &Block<'_>, sum: &mut Vec<Extent>, _: &mut Scratch) {
        each_cell(block, self.total, sum, |extent, _, value, share| {
            extent.cells += 1;
            extent.stored += share;
            extent.add(value, share);
        });
    }
}

#[derive(Serialize)]
struct SpreadPass {
    frames: Vec<[f64; 2]>,
    total: f64,
}

impl Pass for SpreadPass {
    type Sum = Vec<(f64, f64)>;

    fn zero(&self) -> Self::Sum {
        vec![(0.0, 0.0); self.frames.len()]
    }

    fn sum_size(&self) -> usize {
        2 * self.frames.len()
    }

    fn add(&self, block: &Block<'_>, sum: &mut Self::Sum, _: &mut Scratch) {
        each_cell(block, self.total, sum, |(first, second), column, value, share| {
            let [centre, reach] = self.frames[column];
            let distance = if value.is_nan() { 0.0 } else { (value / 2.0 - centre / 2.0) / reach * 2.0 };
            *first += share * distance;
            *second += share * distance * distance;
        });
    }
}
