//! Points of few columns, halved again and again so that a search can pass most of them by.

use schuss_core::{Float, Result, Run};
use schuss_kernels::screen::{Shortlist, Term};

/// The points of a leaf, which are measured eight at a time.
const LEAF: usize = 32;
/// The most columns that any number of points makes up for.
const MOST_COLUMNS: usize = 24;
/// A bound is summed in another order than a distance, so it is trusted only to this share.
const TRUSTED: f64 = 1.0 - 1e-12;

/// No point on the left is greater in this column, and none on the right is less.
#[derive(Clone, Copy, Debug, Default)]
struct Cut {
    column: usize,
    value: f64,
}

/// A k-d tree. A range of leaves is cut in its middle, so it needs no links.
#[derive(Debug)]
pub(super) struct KdTree {
    columns: usize,
    /// For each leaf but the first, the cut on its left.
    cuts: Vec<Cut>,
    /// The points' numbers, leaf after leaf.
    members: Vec<u32>,
    /// For each eight of those, a line for each column.
    lines: Vec<[f64; 8]>,
}

impl KdTree {
    /// Whether it is likely to beat a look at every point. Squares have a quick screen to beat.
    pub fn suits(points: usize, columns: usize, term: Term) -> bool {
        let for_each_corner = if term == Term::Square { 256 } else { 16 };
        columns <= MOST_COLUMNS && (points / for_each_corner) >> columns > 0
    }

    /// `points` lie one after another.
    pub fn new<T: Float>(points: &[T], columns: usize, run: &Run) -> Result<Self> {
        let cell = |point: u32, column: usize| points[point as usize * columns + column].to_f64();
        let mut keyed: Vec<(f64, u32)> = (0..(points.len() / columns) as u32).map(|point| (0.0, point)).collect();
        let mut cuts = vec![Cut::default(); keyed.len().div_ceil(LEAF)];
        let mut lines = vec![[0.0; 8]; cuts.len() * LEAF / 8 * columns];
        run.install(|| divide(&mut keyed, &mut cuts, &mut lines, &cell, run))?;
        Ok(Self { columns, cuts, members: keyed.into_iter().map(|(_, point)| point).collect(), lines })
    }

    /// Offers `list` every point that may belong on it.
    pub fn search(&self, term: Term, query: &[f64], list: &mut Shortlist) {
        self.visit(0, self.cuts.len(), &mut Search { term, query, list, gaps: [0.0; MOST_COLUMNS] });
    }

    fn visit(&self, first: usize, end: usize, search: &mut Search<'_>) {
        let term = search.term;
        if end - first == 1 {
            let lines = self.lines[first * LEAF / 8 * self.columns..].chunks_exact(self.columns);
            for (members, lines) in self.members[first * LEAF..].chunks(8).take(LEAF / 8).zip(lines) {
                let sums = term.eight(search.query, lines);
                members.iter().zip(sums).for_each(|(&point, sum)| search.list.offer(point as usize, sum));
            }
            return;
        }
        let middle = first + (end - first) / 2;
        let Cut { column, value } = self.cuts[middle];
        let beyond = search.query[column] - value;
        let [near, far] =
            if beyond > 0.0 { [(middle, end), (first, middle)] } else { [(first, middle), (middle, end)] };
        self.visit(near.0, near.1, search);
        let before = std::mem::replace(&mut search.gaps[column], term.of(beyond));
        let bound = search.gaps[..self.columns].iter().fold(0.0, |sum, &gap| term.join(sum, gap));
        if bound * TRUSTED <= search.list.limit() {
            self.visit(far.0, far.1, search);
        }
        search.gaps[column] = before;
    }
}

struct Search<'a> {
    term: Term,
    query: &'a [f64],
    list: &'a mut Shortlist,
    /// For each column, the term for the query's distance from the box that is being visited.
    gaps: [f64; MOST_COLUMNS],
}

/// Orders some points into leaves, and sets those leaves' `cuts` and `lines`.
fn divide(
    keyed: &mut [(f64, u32)],
    cuts: &mut [Cut],
    lines: &mut [[f64; 8]],
    cell: &(impl Fn(u32, usize) -> f64 + Sync),
    run: &Run,
) -> Result<()> {
    const SAMPLE: usize = 12;
    const WORTH_SHARING: usize = 1 << 11;
    let columns = lines.len() / cuts.len() / (LEAF / 8);
    if cuts.len() == 1 {
        for (at, &(_, point)) in keyed.iter().enumerate() {
            (0..columns).for_each(|column| lines[at / 8 * columns + column][at % 8] = cell(point, column));
        }
        return Ok(());
    }
    let spread = |column: usize| {
        let sample = keyed.iter().step_by(keyed.len() / SAMPLE).map(|&(_, point)| cell(point, column));
        let (low, high) = sample.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        (high - low, column)
    };
    let column = (0..columns).map(spread).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |widest| widest.1);
    keyed.iter_mut().for_each(|(key, point)| *key = cell(*point, column));
    let (half, is_shared) = (cuts.len() / 2, keyed.len() > WORTH_SHARING);
    cuts[half] = Cut { column, value: keyed.select_nth_unstable_by(half * LEAF, |a, b| a.0.total_cmp(&b.0)).1.0 };

    let (keyed, cuts) = (keyed.split_at_mut(half * LEAF), cuts.split_at_mut(half));
    let lines = lines.split_at_mut(half * LEAF / 8 * columns);
    let mut left = || divide(keyed.0, cuts.0, lines.0, cell, run);
    let mut right = || divide(keyed.1, cuts.1, lines.1, cell, run);
    let (left, right) = if is_shared { run.check().map(|()| run.join(left, right))? } else { (left(), right()) };
    left.and(right)
}
