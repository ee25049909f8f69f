//! Heights over a grid and clouds of points, seen from above one corner.

use schuss_core::{Error, Result};

use super::axis::{PADDING, Scale};
use super::frame::strides;
use super::ink::Ink;
use super::scene::{Anchor, Edge, Mark, Point, Scene, fitted};
use super::{Axis, Colour, Figure, Marker};

const SIZE: [f64; 2] = [560.0, 400.0];
/// Where the floor's nearest corner is, and the floor's two edges that run back from it.
const NEAR: Point = [318.0, 372.0];
const LEFT_EDGE: Point = [-252.0, -78.0];
const RIGHT_EDGE: Point = [182.0, -104.0];
const HEIGHT: f64 = 178.0;
const SHADES: [u32; 5] = [0x2f6cb8, 0x62a8d2, 0xbfe0dc, 0xf6e3a8, 0xe9a05a];

impl Figure {
    /// A surface in three dimensions, with a `path` of `[x, y, z]` over it.
    ///
    /// `heights[j][i]` is `z` at `xs[i]` and `ys[j]`, which both rise. Where it is not finite there
    /// is a hole. The view is from the lowest corner, so that it looks into a bowl.
    pub fn surface(axes: [Axis; 3], [xs, ys]: [&[f64]; 2], heights: &[Vec<f64>], path: &[[f64; 3]]) -> Result<Self> {
        if xs.len() < 2 || ys.len() < 2 || heights.len() != ys.len() || heights.iter().any(|row| row.len() != xs.len())
        {
            return Err(Error::usage("a surface needs at least two xs and two ys, and for each y a height at each x"));
        }
        let [last_i, last_j] = [xs.len() - 1, ys.len() - 1];
        let corners = [[0, 0], [last_i, 0], [0, last_j], [last_i, last_j]];
        let height = |&[i, j]: &[usize; 2]| Some(heights[j][i]).filter(|z| z.is_finite()).unwrap_or(f64::MAX);
        let nearest = corners.into_iter().min_by(|a, b| height(a).total_cmp(&height(b))).unwrap_or_default();
        let values: [Vec<f64>; 3] = [xs.to_vec(), ys.to_vec(), heights.concat()];
        let scales = [0, 1, 2].map(|k| axes[k].fit(values[k].iter().filter_map(|&value| axes[k].even(value))));
        let view = View { scales, reversed: nearest.map(|index| index > 0) };

        let mut facets = Vec::new();
        for (i, j) in (0..last_i).flat_map(|i| (0..last_j).map(move |j| (i, j))) {
            let corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]];
            let shares = corners.iter().map(|&[i, j]| view.shares([xs[i], ys[j], heights[j][i]]));
            facets.extend(shares.collect::<Option<Vec<_>>>());
        }
        let depth = |facet: &[[f64; 3]]| facet[0][0] + facet[0][1];
        facets.sort_by(|a, b| depth(b).total_cmp(&depth(a)));

        let mut marks = view.walls(&axes);
        marks.extend(facets.iter().map(|facet| {
            // The root spreads the colours over the floor of a bowl.
            let height = facet.iter().map(|corner| corner[2]).sum::<f64>() / 4.0;
            let ink = Ink::along(&SHADES, (height - PADDING).max(0.0).sqrt());
            let mesh = Edge::Lined(ink.towards(Colour::Black.ink(), 0.22), 0.5);
            Mark::solid(facet.iter().map(|&corner| view.seen(corner)).collect(), ink, mesh)
        }));
        marks.extend(view.path(path));
        let description = format!("{} over {} and {}", axes[2].title, axes[0].title, axes[1].title);
        Ok(Self(Scene { size: SIZE, description, marks }))
    }

    /// Groups of `[x, y, z]` in three dimensions, each in its [`Colour::nth`] and [`Marker::nth`].
    /// Nearer dots are larger and drawn later, and each casts a shadow on the floor.
    pub fn cloud(axes: [Axis; 3], groups: &[&[[f64; 3]]]) -> Self {
        const SLICES: usize = 8;
        let all = || groups.iter().copied().flatten();
        let scales = [0, 1, 2].map(|k| axes[k].fit(all().filter_map(|point| axes[k].even(point[k]))));
        let view = View { scales, reversed: [false; 2] };
        let shadows = all().filter_map(|&point| view.shares(point)).map(|[x, y, _]| view.seen([x, y, 0.0])).collect();
        let mut marks = view.walls(&axes);
        let (ink, marker) = (Colour::Grey.ink(), Marker::Circle);
        marks.push(Mark::Dots { centres: shadows, ink, opacity: 0.15, radius: 1.8, marker });
        for slice in (0..SLICES).rev() {
            let within = |[x, y, _]: &[f64; 3]| (((x + y) / 2.0 * SLICES as f64) as usize).min(SLICES - 1) == slice;
            for (number, group) in groups.iter().enumerate() {
                let shares = group.iter().filter_map(|&point| view.shares(point)).filter(within);
                let centres: Vec<Point> = shares.map(|shares| view.seen(shares)).collect();
                if !centres.is_empty() {
                    let (ink, marker) = (Colour::nth(number).ink(), Marker::nth(number));
                    marks.push(Mark::Dots { centres, ink, opacity: 0.7, radius: 3.0 - 0.18 * slice as f64, marker });
                }
            }
        }
        let description = format!("Points in {}, {} and {}", axes[0].title, axes[1].title, axes[2].title);
        Self(Scene { size: SIZE, description, marks })
    }
}

struct View<'a> {
    scales: [Scale<'a>; 3],
    /// Whether x, and y, fall with distance from the eye.
    reversed: [bool; 2],
}

impl View<'_> {
    fn share(&self, axis: usize, share: f64) -> f64 {
        if self.reversed.get(axis) == Some(&true) { 1.0 - share } else { share }
    }

    /// How far along the box's three edges from its nearest corner a point is, if it is in the box.
    fn shares(&self, point: [f64; 3]) -> Option<[f64; 3]> {
        let [x, y, z] = [0, 1, 2].map(|k| self.scales[k].share(point[k]).filter(|share| (0.0..=1.0).contains(share)));
        Some([self.share(0, x?), self.share(1, y?), z?])
    }

    /// The axis that runs to the left. It is chosen so that the picture is turned, never mirrored.
    fn left_axis(&self) -> usize {
        usize::from(self.reversed[0] == self.reversed[1])
    }

    fn seen(&self, shares: [f64; 3]) -> Point {
        projected(shares[self.left_axis()], shares[1 - self.left_axis()], shares[2])
    }

    /// The floor and the two far walls, with their grids and labels.
    fn walls(&self, axes: &[Axis; 3]) -> Vec<Mark> {
        let floor = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]].map(|[left, right]| projected(left, right, 0.0));
        let mut marks = vec![Mark::solid(floor.to_vec(), Ink::PANEL, Edge::Lined(Ink::GRID, 1.0))];
        let mut grid = Vec::from(
            [[1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]
                .map(|[left, right]| vec![projected(left, right, 0.0), projected(left, right, 1.0)]),
        );
        let label = |[x, y]: Point, [across, down]: Point, text: &str, anchor| {
            Mark::label([x + across, y + down], fitted(text, 120.0), anchor)
        };
        let (left, right) = (self.left_axis(), 1 - self.left_axis());
        for (share, text) in self.scales[left].ticks(7) {
            let at = self.share(left, share);
            grid.push(vec![projected(at, 0.0, 0.0), projected(at, 1.0, 0.0), projected(at, 1.0, 1.0)]);
            marks.push(label(projected(at, 0.0, 0.0), [-5.0, 15.0], &text, Anchor::End));
        }
        for (share, text) in self.scales[right].ticks(6) {
            let at = self.share(right, share);
            grid.push(vec![projected(0.0, at, 0.0), projected(1.0, at, 0.0), projected(1.0, at, 1.0)]);
            marks.push(label(projected(0.0, at, 0.0), [7.0, 13.0], &text, Anchor::Start));
        }
        for (at, text) in self.scales[2].ticks(6) {
            grid.push(vec![projected(1.0, 0.0, at), projected(1.0, 1.0, at), projected(0.0, 1.0, at)]);
            marks.push(label(projected(1.0, 0.0, at), [-7.0, 2.0], &text, Anchor::End));
        }
        marks.push(Mark::lines(grid, Ink::GRID, 1.0));
        marks.push(label(projected(0.5, 0.0, 0.0), [-34.0, 42.0], &axes[left].title, Anchor::End));
        marks.push(label(projected(0.0, 0.5, 0.0), [30.0, 46.0], &axes[right].title, Anchor::Start));
        marks.push(label(projected(1.0, 0.0, 1.0), [-44.0, -26.0], &axes[2].title, Anchor::Start));
        marks
    }

    fn path(&self, path: &[[f64; 3]]) -> [Mark; 4] {
        let places: Vec<_> = path.iter().map(|&point| Some(self.seen(self.shares(point)?))).collect();
        let lines: Vec<Vec<Point>> =
            places.split(Option::is_none).map(|run| run.iter().flatten().copied().collect()).collect();
        let (ink, centres) = (Colour::Black.ink(), strides(lines.concat()));
        [
            Mark::lines(lines.clone(), Ink::PAPER, 3.6),
            Mark::lines(lines, ink, 1.6),
            Mark::Dots { centres, ink, opacity: 1.0, radius: 2.2, marker: Marker::Circle },
            Mark::Rings {
                centres: places.last().copied().flatten().into_iter().collect(),
                ink,
                radius: 5.0,
                width: 1.6,
            },
        ]
    }
}

fn projected(left: f64, right: f64, up: f64) -> Point {
    let [x, y] = [0, 1].map(|side| NEAR[side] + left * LEFT_EDGE[side] + right * RIGHT_EDGE[side]);
    [x, y - up * HEIGHT]
}
