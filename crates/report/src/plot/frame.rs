//! Shapes turned into pixels, and cut off at the edge of the plot.

use std::collections::BTreeSet;

use super::Shape;
use super::axis::Scale;
use super::scene::{Point, fitted, rectangle, text_width};

/// A line of this many points or fewer shows each as a dot.
const FEW_POINTS: usize = 12;
/// Of more points than this, those that would be hidden under others are left out.
const MANY_POINTS: usize = 5000;
/// What lies on the edge is inside, whatever the rounding.
const SLACK: f64 = 1e-6;

/// The rectangle that the data is drawn in.
pub struct Frame<'a> {
    pub x: Scale<'a>,
    pub y: Scale<'a>,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
    pub bar_step: f64,
}

/// A shape in pixels, sorted by the way to paint each part.
#[derive(Default)]
pub struct Trace {
    pub area: Vec<Vec<Point>>,
    pub stroke: Vec<Vec<Point>>,
    pub dots: Vec<Point>,
    pub rings: Vec<Point>,
    /// The centre, half the width and the text of each.
    pub notes: Vec<(Point, f64, String)>,
}

impl Frame<'_> {
    pub fn across(&self, share: f64) -> f64 {
        self.left + share * (self.right - self.left)
    }

    pub fn down(&self, share: f64) -> f64 {
        self.bottom - share * (self.bottom - self.top)
    }

    fn place(&self, [x, y]: Point) -> Option<Point> {
        Some([self.across(self.x.share(x)?), self.down(self.y.share(y)?)])
    }

    fn places(&self, points: &[Point]) -> Vec<Point> {
        points.iter().filter_map(|&point| self.place(point)).collect()
    }

    fn limits(&self) -> [[f64; 2]; 2] {
        [[self.left - SLACK, self.right + SLACK], [self.top - SLACK, self.bottom + SLACK]]
    }

    fn nearest_inside(&self, point: Point) -> Point {
        [0, 1].map(|side| point[side].clamp(self.limits()[side][0], self.limits()[side][1]))
    }

    pub fn trace(&self, shape: &Shape) -> Trace {
        let Trace { area, stroke, dots, rings, notes } = self.whole_trace(shape);
        let inside = |point: &Point| self.nearest_inside(*point) == *point;
        Trace {
            area: area.into_iter().map(|ring| ring.into_iter().map(|at| self.nearest_inside(at)).collect()).collect(),
            stroke: stroke.into_iter().flat_map(|line| self.visible_parts(&thinned(line))).collect(),
            dots: unhidden(dots.into_iter().filter(inside).collect()),
            rings: unhidden(rings.into_iter().filter(inside).collect()),
            notes,
        }
    }

    fn whole_trace(&self, shape: &Shape) -> Trace {
        let mut trace = Trace::default();
        let ends = |&[x, low, high]: &[f64; 3]| self.place([x, low]).zip(self.place([x, high]));
        match shape {
            Shape::Line(points) => {
                let places: Vec<_> = points.iter().map(|&point| self.place(point)).collect();
                for run in places.split(Option::is_none) {
                    trace.stroke.push(run.iter().flatten().copied().collect());
                    if points.len() <= FEW_POINTS || run.len() == 1 {
                        trace.dots.extend(run.iter().flatten());
                    }
                }
            }
            Shape::Steps(points) => {
                (trace.stroke, trace.dots) = (vec![self.places(points)], strides(self.places(points)))
            }
            Shape::Curves(lines) => trace.stroke.extend(lines.iter().map(|line| self.places(line))),
            Shape::Region(rings) => trace.area.extend(rings.iter().map(|ring| self.places(ring))),
            Shape::Points(points) => trace.dots = self.places(points),
            Shape::Guide(ends) => trace.stroke.push(self.places(ends)),
            Shape::Rings(points) => trace.rings = self.places(points),
            Shape::Notes(notes) => trace.notes = self.notes(notes),
            Shape::Bars(tops) => {
                let half = 0.4 * self.x.length(self.bar_step) * (self.right - self.left);
                let foot = self.down(self.y.share(0.0).unwrap_or(0.0));
                trace
                    .area
                    .extend(self.places(tops).into_iter().map(|[x, y]| rectangle([x - half, y], [x + half, foot])));
            }
            Shape::Band(spans) => {
                let places: Vec<_> = spans.iter().map(ends).collect();
                for run in places.split(Option::is_none).filter(|run| !run.is_empty()) {
                    let (lows, highs): (Vec<_>, Vec<_>) = run.iter().flatten().copied().unzip();
                    trace.area.push(lows.into_iter().chain(highs.into_iter().rev()).collect());
                }
            }
            Shape::Ranges(spans) => trace.stroke.extend(spans.iter().filter_map(ends).flat_map(|(a, b)| whisker(a, b))),
            Shape::Horizontal(y) => {
                let y = self.y.share(*y).map(|share| self.down(share));
                trace.stroke.extend(y.map(|y| vec![[self.left, y], [self.right, y]]));
            }
            Shape::Vertical(x) => {
                let x = self.x.share(*x).map(|share| self.across(share));
                trace.stroke.extend(x.map(|x| vec![[x, self.top], [x, self.bottom]]));
            }
        }
        trace
    }

    /// The notes that lie whole inside the frame, and clear of earlier ones.
    fn notes(&self, notes: &[(Point, String)]) -> Vec<(Point, f64, String)> {
        let mut kept: Vec<(Point, f64, String)> = Vec::new();
        for (at, text) in notes {
            let (Some([x, y]), text) = (self.place(*at), fitted(text, 160.0)) else { continue };
            let half = 0.43 * text_width(&text) + 2.0;
            let corners = [[x - half, y - 7.0], [x + half, y + 7.0]];
            let touches = |(other, width, _): &(Point, f64, String)| {
                (other[0] - x).abs() < width + half + 3.0 && (other[1] - y).abs() < 16.0
            };
            if corners.iter().all(|&corner| self.nearest_inside(corner) == corner) && !kept.iter().any(touches) {
                kept.push(([x, y], half, text));
            }
        }
        kept
    }

    /// The stretches of a line that are inside the frame.
    fn visible_parts(&self, line: &[Point]) -> Vec<Vec<Point>> {
        let mut parts: Vec<Vec<Point>> = Vec::new();
        for pair in line.windows(2) {
            let (from, to) = (pair[0], pair[1]);
            let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
            for (side, limits) in self.limits().into_iter().enumerate() {
                // With no movement these are infinite, and of one sign if the segment is outside.
                let [a, b] = limits.map(|limit| (limit - from[side]) / (to[side] - from[side]));
                (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
            }
            if enters > leaves {
                continue;
            }
            let at = |share: f64| self.nearest_inside([0, 1].map(|side| from[side] * (1.0 - share) + to[side] * share));
            match parts.last_mut().filter(|part| part.last() == Some(&from)) {
                Some(part) => part.push(at(leaves)),
                None => parts.push(vec![at(enters), at(leaves)]),
            }
        }
        parts
    }
}

/// Of a long line, only the first, lowest, highest and last point of each run within half a pixel across.
fn thinned(line: Vec<Point>) -> Vec<Point> {
    if line.len() <= MANY_POINTS {
        return line;
    }
    let extremes = |run: &[Point]| {
        let by_height = |&a: &usize, &b: &usize| run[a][1].total_cmp(&run[b][1]);
        let (lowest, highest) = ((0..run.len()).min_by(by_height), (0..run.len()).max_by(by_height));
        let kept: BTreeSet<usize> = [0, run.len() - 1].into_iter().chain(lowest).chain(highest).collect();
        kept.into_iter().map(|index| run[index]).collect::<Vec<_>>()
    };
    line.chunk_by(|a, b| (2.0 * a[0]).floor() == (2.0 * b[0]).floor()).flat_map(extremes).collect()
}

/// Of many dots, only the first in each square of two pixels, so that every stray one still shows.
fn unhidden(mut dots: Vec<Point>) -> Vec<Point> {
    if dots.len() > MANY_POINTS {
        let mut taken = BTreeSet::new();
        dots.retain(|dot| taken.insert(dot.map(|place| (place / 2.0) as i32)));
    }
    dots
}

/// The steps of a path that are far enough from the one before to be told apart.
pub fn strides(mut steps: Vec<Point>) -> Vec<Point> {
    let far = |step: &Point, before: &Point| (step[0] - before[0]).hypot(step[1] - before[1]) >= 5.0;
    let mut before = None;
    steps.retain(|step| before.replace(*step).is_none_or(|before| far(step, &before)));
    steps
}

pub fn whisker(low: Point, high: Point) -> [Vec<Point>; 3] {
    let cap = |[x, y]: Point| vec![[x - 3.0, y], [x + 3.0, y]];
    [vec![low, high], cap(low), cap(high)]
}
