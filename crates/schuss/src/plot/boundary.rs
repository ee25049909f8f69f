//! What a classifier of two features makes of the plane.

use std::collections::{BTreeMap, BTreeSet};

use super::lattice::{Lattice, Outlines, Point, along};
use super::{Axis, Colour, Layer, Marker, Plot, Predicts, asked, blank, column, pairs, range};
use crate::{Error, Matrix, Output, Result, Rows};

const NODES: [usize; 2] = [181, 121];
/// So many halvings of a gap between nodes find the boundary to a tenth of a pixel.
const HALVINGS: usize = 5;
/// The number of pairs of a colour and a marker.
const MOST_CLASSES: usize = 44;
/// Solvers stop when a row on its margin is about this close to it.
const ON_MARGIN: f64 = 1e-2;

/// Rows of two features over the region of each predicted class. Classes without a name are numbered.
///
/// It uses the model's predictions alone, so it is right for any classifier.
pub fn boundary(model: &dyn Predicts, rows: &Rows<'_>, names: &[&str]) -> Result<Plot> {
    let plane = Plane::of(rows)?;
    let plot = plane.with_regions(model)?.described("Decision boundary");
    Ok(plane.with_rows(plot, names))
}

/// The [`boundary`] between two classes, with the margins, where the model's score is ±1.
///
/// Rings mark the support vectors or, for a model that keeps none, the rows on or past their margin.
pub fn margins(model: &dyn Predicts, rows: &Rows<'_>, names: &[&str]) -> Result<Plot> {
    let plane = Plane::of(rows)?;
    if plane.classes != 2 {
        return Err(Error::usage(format!("margins lie between two classes, but there are {}", plane.classes))
            .with_help("plot the boundary instead"));
    }
    let scores = asked(model, Output::Scores, &Matrix::from_rows(&plane.lattice.nodes()), 1)?;
    let margins = [-1.0, 1.0].into_iter().flat_map(|level| plane.lattice.below(&scores, level).lines);
    let rings = match model.support().filter(|vectors| vectors.columns() == 2) {
        Some(vectors) => Layer::rings(pairs(&column(&vectors, 0), &column(&vectors, 1))).named("support vectors"),
        None => {
            let (scores, codes) = (asked(model, Output::Scores, rows.x(), 1)?, plane.codes);
            let holds = |&row: &usize| (2.0 * f64::from(codes[row]) - 1.0) * scores[row] <= 1.0 + ON_MARGIN;
            Layer::rings((0..rows.len()).filter(holds).map(|row| plane.points[row])).named("on or past the margin")
        }
    };
    let plot = plane.with_rows(plane.with_regions(model)?.described("Decision boundary with its margins"), names);
    let margins = Layer::curves(margins).colour(Colour::Black).thin().dashed().named("margins");
    Ok(plot.with(margins).with(rings.colour(Colour::Black).thin()))
}

struct Plane<'a> {
    points: Vec<Point>,
    codes: &'a [u32],
    classes: usize,
    ranges: [[f64; 2]; 2],
    lattice: Lattice,
}

impl<'a> Plane<'a> {
    fn of(rows: &'a Rows<'_>) -> Result<Self> {
        if rows.x().columns() != 2 {
            let message = format!("a boundary is drawn over two features, but the rows have {}", rows.x().columns());
            return Err(Error::usage(message).with_help("fit on two columns, and chain any terms made from them"));
        }
        let classes = rows.target().classes().ok_or_else(|| Error::usage("a boundary needs rows with classes"))?;
        if classes > MOST_CLASSES {
            return Err(Error::usage(format!("a plot tells {MOST_CLASSES} classes apart, but there are {classes}")));
        }
        let (xs, ys) = (column(rows.x(), 0), column(rows.x(), 1));
        let points = pairs(&xs, &ys);
        let ranges = [range(xs, 0.08)?, range(ys, 0.08)?];
        Ok(Self { points, codes: rows.target().codes(), classes, ranges, lattice: Lattice::new(ranges, NODES) })
    }

    fn with_regions(&self, model: &dyn Predicts) -> Result<Plot> {
        let [x, y] = self.ranges;
        let mut plot = blank(Axis::linear("x₁").between(x[0], x[1]), Axis::linear("x₂").between(y[0], y[1]));
        let mut lines = Vec::new();
        for (class, outlines) in regions(model, &self.lattice)? {
            plot = plot.with(Layer::region(outlines.rings).colour(Colour::nth(class)));
            lines.push(outlines.lines);
        }
        // Every stretch of the last class's outline is also another's.
        lines.pop();
        Ok(plot.with(Layer::curves(lines.concat()).colour(Colour::Black).thin()))
    }

    fn with_rows(&self, plot: Plot, names: &[&str]) -> Plot {
        (0..self.classes).fold(plot, |plot, class| {
            let own = self.points.iter().zip(self.codes).filter(|(_, code)| **code as usize == class);
            let name = names.get(class).map_or(format!("class {class}"), |&name| name.to_owned());
            let dots = Layer::points(own.map(|(point, _)| *point));
            plot.with(dots.colour(Colour::nth(class)).marker(Marker::nth(class)).named(name))
        })
    }
}

/// The outlines of each class that the model predicts anywhere on the lattice.
fn regions(model: &dyn Predicts, lattice: &Lattice) -> Result<Vec<(usize, Outlines)>> {
    let classes_at = |points: &[Point]| -> Result<Vec<usize>> {
        let class = |value: f64| match value.fract() == 0.0 && (0.0..MOST_CLASSES as f64).contains(&value) {
            true => Ok(value as usize),
            false => Err(Error::usage(format!("a boundary needs a classifier, but the model predicted {value}"))),
        };
        asked(model, Output::Prediction, &Matrix::from_rows(points), 1)?.into_iter().map(class).collect()
    };
    let classes = classes_at(&lattice.nodes())?;
    let present: BTreeSet<usize> = classes.iter().copied().collect();
    let chains: Vec<_> =
        present.into_iter().map(|class| (class, lattice.chains(|node| classes[node] == class))).collect();

    // Each pair of unlike neighbours, with the stretch between them in which the first one's class ends.
    let pair = |a: usize, b: usize| [a.min(b), a.max(b)];
    let crossings = chains.iter().flat_map(|(_, chains)| chains.iter().flatten());
    let neighbours = crossings.filter_map(|crossing| Some(pair(crossing.inside, crossing.outside?)));
    let mut gaps: BTreeMap<_, _> = neighbours.map(|nodes| (nodes, nodes.map(|node| lattice.node(node)))).collect();
    let middle = |&[from, to]: &[Point; 2]| along(from, to, 0.5);
    for _ in 0..if gaps.is_empty() { 0 } else { HALVINGS } {
        let found = classes_at(&gaps.values().map(middle).collect::<Vec<_>>())?;
        for (([first, _], gap), class) in gaps.iter_mut().zip(found) {
            gap[usize::from(class != classes[*first])] = middle(gap);
        }
    }
    let settled = |chains: &[_]| lattice.outlines(chains, |inside, outside| middle(&gaps[&pair(inside, outside)]));
    Ok(chains.iter().map(|(class, chains)| (*class, settled(chains))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Disc;

    impl Predicts for Disc {
        fn output(&self, _: Output, x: &Matrix<'_>) -> Result<Vec<f64>> {
            Ok((0..x.rows()).map(|row| f64::from(x.get(row, 0).hypot(x.get(row, 1)) < 1.0)).collect())
        }
    }

    #[test]
    fn predictions_alone_place_the_boundary_far_finer_than_the_lattice() {
        let regions = regions(&Disc, &Lattice::new([[-2.0, 2.0]; 2], [21, 21])).unwrap();
        assert_eq!(regions.iter().map(|(_, outlines)| outlines.rings.len()).collect::<Vec<_>>(), [2, 1]);
        let circle = regions[1].1.lines.concat();
        assert!(circle.len() > 30 && circle.iter().all(|[x, y]| (x.hypot(*y) - 1.0).abs() < 0.2 / 60.0));
    }
}
