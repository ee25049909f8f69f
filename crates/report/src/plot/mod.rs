//! Plots that stay legible on a phone, as SVG or PNG.
//!
//! A [`Plot`] is two [`Axis`] and any number of [`Layer`], drawn in order. The axes stretch to hold
//! every layer. A value that an axis cannot show (NaN, infinite, or not positive on a logarithmic
//! axis) is left out, and breaks a line in two. A [`Figure`] is a finished drawing.
//!
//! ```
//! use schuss_report::plot::{Axis, Colour, Layer, Plot};
//!
//! let svg = Plot::new(Axis::log("rows"), Axis::linear("RMSE"))
//!     .with(Layer::line([[100.0, 3.1], [400.0, 2.4], [1600.0, 2.2]]).named("validation"))
//!     .with(Layer::horizontal(2.0).colour(Colour::Grey).dashed().named("noise"))
//!     .to_svg();
//! assert!(svg.starts_with("<svg") && svg.contains("validation"));
//! ```

mod axis;
mod figure;
mod frame;
mod images;
mod ink;
mod layout;
mod picture;
mod png;
mod scene;
mod surface;
mod svg;
mod tiles;
mod tree;

use std::path::Path;

pub use axis::Axis;
pub use figure::Figure;
pub use ink::Colour;
use schuss_core::Result;

/// A plot of some layers against two axes.
#[derive(Clone, Debug)]
pub struct Plot {
    x: Axis,
    y: Axis,
    layers: Vec<Layer>,
    title: String,
    description: String,
    size: [f64; 2],
}

impl Plot {
    /// An empty plot.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, layers: Vec::new(), title: String::new(), description: String::new(), size: [360.0, 240.0] }
    }

    /// Draws a layer over the earlier ones.
    #[must_use]
    pub fn with(mut self, layer: Layer) -> Self {
        self.layers.push(layer);
        self
    }

    /// Writes a title above it.
    #[must_use]
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Renames the horizontal axis.
    #[must_use]
    pub fn x_title(mut self, title: impl Into<String>) -> Self {
        self.x.title = title.into();
        self
    }

    /// Renames the vertical axis.
    #[must_use]
    pub fn y_title(mut self, title: impl Into<String>) -> Self {
        self.y.title = title.into();
        self
    }

    /// Says what the plot is, for those who cannot see it.
    #[must_use]
    pub fn described(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Sets the size in pixels, at least 160 by 120; the default is 360 by 240. Text keeps its
    /// size, and a title or a legend adds to the height.
    #[must_use]
    pub fn sized(self, width: u32, height: u32) -> Self {
        Self { size: [width.max(160).into(), height.max(120).into()], ..self }
    }

    /// The plot as an SVG image with no margin, which can stand alone or in a page.
    ///
    /// It has no ids, scripts or style sheet. A page restyles it by setting `color` on the classes
    /// `paper`, `grid`, `label`, and each [`Colour`] in lower case.
    pub fn to_svg(&self) -> String {
        svg::write(&layout::scene(self))
    }

    /// Writes it as a [`Figure`], to a file whose name ends in `.svg` or `.png`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Figure(layout::scene(self)).save(path)
    }
}

/// The shape of a layer's dots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Marker {
    #[default]
    Circle,
    Triangle,
    Square,
    Diamond,
}

impl Marker {
    /// The shape for the class with this number. They repeat after four.
    pub fn nth(number: usize) -> Self {
        [Self::Circle, Self::Triangle, Self::Square, Self::Diamond][number % 4]
    }
}

/// One thing that is drawn, with its look and its name in the legend.
#[derive(Clone, Debug)]
pub struct Layer {
    shape: Shape,
    colour: Colour,
    dashed: bool,
    thin: bool,
    marker: Option<Marker>,
    name: Option<String>,
}

#[derive(Clone, Debug)]
enum Shape {
    Line(Vec<[f64; 2]>),
    Points(Vec<[f64; 2]>),
    Steps(Vec<[f64; 2]>),
    Curves(Vec<Vec<[f64; 2]>>),
    Region(Vec<Vec<[f64; 2]>>),
    Rings(Vec<[f64; 2]>),
    Notes(Vec<([f64; 2], String)>),
    Bars(Vec<[f64; 2]>),
    Band(Vec<[f64; 3]>),
    Ranges(Vec<[f64; 3]>),
    Horizontal(f64),
    Vertical(f64),
    Guide([[f64; 2]; 2]),
}

impl Layer {
    fn of(shape: Shape) -> Self {
        Self { shape, colour: Colour::default(), dashed: false, thin: false, marker: None, name: None }
    }

    /// A line through each `[x, y]` in turn. If they are few, each gets a dot.
    pub fn line(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Shape::Line(points.into_iter().collect()))
    }

    /// A dot at each `[x, y]`; the more there are, the smaller and fainter.
    pub fn points(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Shape::Points(points.into_iter().collect()))
    }

    /// A ring that singles out one `[x, y]`.
    pub fn ring(point: [f64; 2]) -> Self {
        Self::rings([point])
    }

    /// A ring around each `[x, y]`.
    pub fn rings(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Shape::Rings(points.into_iter().collect()))
    }

    /// A path through each `[x, y]` in turn, with a dot after each step that is long enough to see.
    pub fn steps(points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Shape::Steps(points.into_iter().collect()))
    }

    /// Separate lines without dots, such as the pieces of a contour.
    pub fn curves(lines: impl IntoIterator<Item = Vec<[f64; 2]>>) -> Self {
        Self::of(Shape::Curves(lines.into_iter().collect()))
    }

    /// The shaded area inside some closed outlines. One within another is a hole.
    pub fn region(outlines: impl IntoIterator<Item = Vec<[f64; 2]>>) -> Self {
        Self::of(Shape::Region(outlines.into_iter().collect()))
    }

    /// A short text centred on each `[x, y]`, unless it would touch an earlier one or the edge.
    pub fn notes(notes: impl IntoIterator<Item = ([f64; 2], String)>) -> Self {
        Self::of(Shape::Notes(notes.into_iter().collect()))
    }

    /// A bar from zero to each `[x, y]`.
    pub fn bars(tops: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self::of(Shape::Bars(tops.into_iter().collect()))
    }

    /// The shaded area through each `[x, low, high]` in turn.
    pub fn band(spans: impl IntoIterator<Item = [f64; 3]>) -> Self {
        Self::of(Shape::Band(spans.into_iter().collect()))
    }

    /// An upright whisker at each `[x, low, high]`.
    pub fn ranges(spans: impl IntoIterator<Item = [f64; 3]>) -> Self {
        Self::of(Shape::Ranges(spans.into_iter().collect()))
    }

    /// A reference line across the plot at `y`.
    pub fn horizontal(y: f64) -> Self {
        Self::of(Shape::Horizontal(y))
    }

    /// A reference line up the plot at `x`.
    pub fn vertical(x: f64) -> Self {
        Self::of(Shape::Vertical(x))
    }

    /// A straight reference line between two `[x, y]`.
    pub fn guide(from: [f64; 2], to: [f64; 2]) -> Self {
        Self::of(Shape::Guide([from, to]))
    }

    /// Sets its colour.
    #[must_use]
    pub fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    /// Dashes its lines, which tells them apart in black and white too.
    #[must_use]
    pub fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }

    /// Makes its lines thinner, or a region fainter.
    #[must_use]
    pub fn thin(self) -> Self {
        Self { thin: true, ..self }
    }

    /// Gives its dots a shape, and keeps them bold enough for it to show.
    #[must_use]
    pub fn marker(self, marker: Marker) -> Self {
        Self { marker: Some(marker), ..self }
    }

    /// Lists it in the legend.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}
