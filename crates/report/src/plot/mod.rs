//! Small plots that stay legible on a phone.
//!
//! A [`Plot`] is two [`Axis`] and any number of [`Layer`], drawn in order. The axes stretch to hold
//! every layer. A value that an axis cannot show (NaN, infinite, or not positive on a logarithmic
//! axis) is left out, and breaks a line in two.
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
mod svg;

pub use axis::Axis;

/// A plot of some layers against two axes.
#[derive(Clone, Debug)]
pub struct Plot {
    x: Axis,
    y: Axis,
    layers: Vec<Layer>,
    description: String,
    size: [f64; 2],
}

impl Plot {
    /// An empty plot.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, layers: Vec::new(), description: String::new(), size: [360.0, 240.0] }
    }

    /// Draws a layer over the earlier ones.
    #[must_use]
    pub fn with(mut self, layer: Layer) -> Self {
        self.layers.push(layer);
        self
    }

    /// Says what the plot is, for those who cannot see it.
    #[must_use]
    pub fn described(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Sets the size in pixels, at least 160 by 120; the default is 360 by 240. Text keeps its
    /// size, and a legend adds to the height.
    #[must_use]
    pub fn sized(self, width: u32, height: u32) -> Self {
        Self { size: [width.max(160).into(), height.max(120).into()], ..self }
    }

    /// The plot as an SVG image, which can stand alone or in a page.
    ///
    /// It has no ids, scripts or style sheet. A page restyles it by setting `color` on the classes
    /// `paper`, `grid`, `label`, and each [`Colour`] in lower case.
    pub fn to_svg(&self) -> String {
        svg::draw(self).into_string()
    }
}

/// The colour of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Colour {
    #[default]
    Blue,
    Orange,
    Green,
    Purple,
    Grey,
}

/// One thing that is drawn, with its look and its name in the legend.
#[derive(Clone, Debug)]
pub struct Layer {
    shape: Shape,
    colour: Colour,
    dashed: bool,
    name: Option<String>,
}

#[derive(Clone, Debug)]
enum Shape {
    Line(Vec<[f64; 2]>),
    Points(Vec<[f64; 2]>),
    Ring([f64; 2]),
    Bars(Vec<[f64; 2]>),
    Band(Vec<[f64; 3]>),
    Ranges(Vec<[f64; 3]>),
    Horizontal(f64),
    Vertical(f64),
    Guide([[f64; 2]; 2]),
}

impl Layer {
    fn of(shape: Shape) -> Self {
        Self { shape, colour: Colour::default(), dashed: false, name: None }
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
        Self::of(Shape::Ring(point))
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

    /// Lists it in the legend.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}
