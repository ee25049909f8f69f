//! Points spread evenly over a rectangle, and the outlines of any set of them (marching squares).

use std::collections::BTreeMap;

use super::spaced;

pub type Point = [f64; 2];

/// Its nodes are numbered row by row, from the least x and y.
pub struct Lattice {
    pub xs: Vec<f64>,
    pub ys: Vec<f64>,
}

/// Where an outline passes between two neighbouring nodes.
#[derive(Clone, Copy)]
pub struct Crossing {
    pub inside: usize,
    /// None at the edge of the lattice.
    pub outside: Option<usize>,
}

/// Outlines with their places settled.
#[derive(Default)]
pub struct Outlines {
    /// Closed, along the edge of the lattice where need be.
    pub rings: Vec<Vec<Point>>,
    /// The same without the stretches along the edge.
    pub lines: Vec<Vec<Point>>,
}

impl Lattice {
    pub fn new([x, y]: [[f64; 2]; 2], [across, up]: [usize; 2]) -> Self {
        Self { xs: spaced(x, across), ys: spaced(y, up) }
    }

    pub fn node(&self, node: usize) -> Point {
        [self.xs[node % self.xs.len()], self.ys[node / self.xs.len()]]
    }

    pub fn nodes(&self) -> Vec<Point> {
        (0..self.xs.len() * self.ys.len()).map(|node| self.node(node)).collect()
    }

    /// The closed chains of crossings around the nodes that are inside.
    pub fn chains(&self, is_inside: impl Fn(usize) -> bool) -> Vec<Vec<Crossing>> {
        // Places count from a border of absent nodes, which closes every chain.
        let (across, up) = (self.xs.len(), self.ys.len());
        let node =
            |[i, j]: [usize; 2]| ((1..=across).contains(&i) && (1..=up).contains(&j)).then(|| (j - 1) * across + i - 1);
        let mut next = BTreeMap::new();
        for (i, j) in (0..=up).flat_map(|j| (0..=across).map(move |i| (i, j))) {
            let corners = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]];
            let inside = corners.map(|corner| node(corner).is_some_and(&is_inside));
            // Going round the cell, a chain joins each exit from the set to the next entry.
            for exit in (0..4).filter(|&k| inside[k] && !inside[(k + 1) % 4]) {
                let entry = (exit + 2..exit + 4).find(|k| inside[k % 4]).unwrap_or(exit + 4);
                next.insert([corners[exit], corners[(exit + 1) % 4]], [corners[entry % 4], corners[(entry - 1) % 4]]);
            }
        }
        let mut chains = Vec::new();
        while let Some(mut edge) = next.keys().next().copied() {
            let mut chain = Vec::new();
            while let Some(following) = next.remove(&edge) {
                chain.extend(node(edge[0]).map(|inside| Crossing { inside, outside: node(edge[1]) }));
                edge = following;
            }
            chains.push(chain);
        }
        chains
    }

    /// Settles chains, given where between a node inside and one outside each crossing lies.
    pub fn outlines(&self, chains: &[Vec<Crossing>], between: impl Fn(usize, usize) -> Point) -> Outlines {
        let place =
            |&Crossing { inside, outside }: &Crossing| outside.map_or(self.node(inside), |to| between(inside, to));
        let mut outlines = Outlines::default();
        for chain in chains {
            outlines.rings.push(chain.iter().map(place).collect());
            let start = chain.iter().position(|crossing| crossing.outside.is_none()).unwrap_or(0);
            let round: Vec<_> = chain.iter().cycle().skip(start).take(chain.len() + 1).collect();
            let stretches = round.split(|crossing| crossing.outside.is_none()).filter(|stretch| stretch.len() > 1);
            outlines.lines.extend(stretches.map(|stretch| stretch.iter().copied().map(place).collect()));
        }
        outlines
    }

    /// The outlines of where `values`, one for each node, are below a level.
    pub fn below(&self, values: &[f64], level: f64) -> Outlines {
        self.outlines(&self.chains(|node| values[node] < level), |inside, outside| {
            let share = (level - values[inside]) / (values[outside] - values[inside]);
            along(self.node(inside), self.node(outside), if share.is_finite() { share } else { 0.5 })
        })
    }
}

/// The point a `share` of the way from one to another.
pub fn along(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|side| from[side] + share * (to[side] - from[side]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn area(ring: &[Point]) -> f64 {
        ring.iter().zip(ring.iter().cycle().skip(1)).map(|(a, b)| a[0] * b[1] - a[1] * b[0]).sum::<f64>() / 2.0
    }

    fn below(level: f64, height: impl Fn(Point) -> f64) -> Outlines {
        let lattice = Lattice::new([[-2.0, 2.0], [-3.0, 3.0]], [81, 101]);
        lattice.below(&lattice.nodes().into_iter().map(height).collect::<Vec<_>>(), level)
    }

    #[test]
    fn a_ring_has_a_hole_and_its_true_area() {
        let Outlines { rings, lines } = below(0.25, |[x, y]| (x.hypot(y) - 1.0).abs());
        assert_eq!((rings.len(), lines.len()), (2, 2));
        assert!(lines.iter().all(|line| line.first() == line.last()));
        let enclosed: f64 = rings.iter().map(|ring| area(ring)).sum();
        assert!((enclosed - std::f64::consts::PI).abs() < 0.005, "{enclosed}");
    }

    #[test]
    fn a_region_closes_along_the_edge_but_its_line_does_not() {
        let Outlines { rings, lines } = below(0.51, |[x, _]| x);
        assert_eq!((rings.len(), lines.len()), (1, 1));
        assert!(lines[0].iter().all(|[x, _]| (x - 0.51).abs() < 1e-12));
        assert!((area(&rings[0]) - 2.51 * 6.0).abs() < 0.002);
    }
}
