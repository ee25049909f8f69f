//! A plot laid out and written as SVG.

use maud::{Markup, html};
use unicode_width::UnicodeWidthChar;

use super::axis::{Scale, Tick};
use super::{Colour, Layer, Plot, Shape};
use crate::text::shortened;

const FONT_SIZE: f64 = 12.5;
/// The width of a digit or an ordinary letter in a broad font, since the reader's is not known.
const LETTER: f64 = 8.0;
const LINE_HEIGHT: f64 = 19.0;
const SWATCH: f64 = 20.0;
const LONGEST_TICK: f64 = 18.0 * LETTER;
/// A line of this many points or fewer shows each as a dot.
const FEW_POINTS: usize = 12;

pub fn draw(plot: &Plot) -> Markup {
    let [width, height] = plot.size;
    let bar_step = bar_step(plot);
    let (xs, ys): (Vec<_>, Vec<_>) = plot.layers.iter().flat_map(|layer| extent(plot, &layer.shape, bar_step)).unzip();
    let (x, y) = (plot.x.fit(xs.into_iter().flatten()), plot.y.fit(ys.into_iter().flatten()));

    let (top, bottom) = (LINE_HEIGHT + 5.0, height - 2.0 * LINE_HEIGHT - 2.0);
    let y_ticks = fitted_ticks(y.ticks(((bottom - top) / 28.0) as usize), width / 3.0);
    let left = y_ticks.iter().map(|(_, label)| text_width(label)).fold(2.0 * LETTER, f64::max) + 8.0;
    let frame = Frame { x, y, left, right: width - 6.0, top, bottom, bar_step };
    let x_ticks = frame.x_ticks(width);
    let (legend, legend_height) = legend(&plot.layers, width, height);

    let height = height + legend_height;
    html! {
        svg.plot xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
            role="img" font-family="system-ui,Helvetica,Arial,sans-serif" font-size=(FONT_SIZE) {
            @if !plot.description.is_empty() { title { (shortened(&plot.description, 200)) } }
            rect.paper color="#fff" fill="currentColor" width=(width) height=(height) {}
            path.grid color="#e4e7eb" stroke="currentColor" d={
                @for (share, _) in &y_ticks { "M" (px(left)) " " (px(frame.down(*share))) "H" (px(frame.right)) }
                @for (at, _, _) in &x_ticks { "M" (px(*at)) " " (top) "V" (bottom + 3.0) }
            } {}
            g.label color="#56606b" fill="currentColor" {
                text x="0" y="13"  { (fitted(&plot.y.title, width)) }
                g text-anchor="end" {
                    @for (share, label) in &y_ticks {
                        text x=(px(left - 6.0)) y=(px(frame.down(*share) + 4.0)) { (label) }
                    }
                }
                g text-anchor="middle" {
                    @for (_, centre, label) in &x_ticks { text x=(px(*centre)) y=(bottom + 17.0) { (label) } }
                    text x=(px((left + frame.right) / 2.0)) y=(bottom + 35.0)  {
                        (fitted(&plot.x.title, frame.right - left))
                    }
                }
            }
            @for layer in &plot.layers { (painted(layer, &frame.trace(&layer.shape))) }
            (legend)
        }
    }
}

/// The least distance between two bars, on the even scale.
fn bar_step(plot: &Plot) -> f64 {
    let tops = plot.layers.iter().flat_map(|layer| if let Shape::Bars(tops) = &layer.shape { &tops[..] } else { &[] });
    let mut places: Vec<_> = tops.filter_map(|top| plot.x.even(top[0])).collect();
    places.sort_by(f64::total_cmp);
    places.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| *step > 0.0).reduce(f64::min).unwrap_or(1.0)
}

/// What the axes must reach to hold a shape, on the even scale.
fn extent(plot: &Plot, shape: &Shape, bar_step: f64) -> Vec<(Option<f64>, Option<f64>)> {
    let even = |[x, y]: [f64; 2]| plot.x.even(x).zip(plot.y.even(y));
    let corners: Vec<_> = match shape {
        Shape::Horizontal(y) => return vec![(None, plot.y.even(*y))],
        Shape::Vertical(x) => return vec![(plot.x.even(*x), None)],
        Shape::Guide(ends) => ends.iter().copied().filter_map(even).collect(),
        Shape::Ring(point) => even(*point).into_iter().collect(),
        Shape::Line(points) | Shape::Points(points) => points.iter().copied().filter_map(even).collect(),
        Shape::Band(spans) | Shape::Ranges(spans) => {
            spans.iter().flat_map(|&[x, low, high]| [[x, low], [x, high]]).filter_map(even).collect()
        }
        Shape::Bars(tops) => {
            let corners = |(x, y)| [(x - bar_step / 2.0, y), (x + bar_step / 2.0, plot.y.even(0.0).unwrap_or(y))];
            tops.iter().copied().filter_map(even).flat_map(corners).collect()
        }
    };
    corners.into_iter().map(|(x, y)| (Some(x), Some(y))).collect()
}

/// The rectangle that the data is drawn in.
struct Frame<'a> {
    x: Scale<'a>,
    y: Scale<'a>,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
    bar_step: f64,
}

/// A shape in pixels, as the path data of each way to paint.
#[derive(Default)]
struct Trace {
    area: String,
    stroke: String,
    dots: Vec<[f64; 2]>,
}

impl Frame<'_> {
    fn across(&self, share: f64) -> f64 {
        self.left + share * (self.right - self.left)
    }

    fn down(&self, share: f64) -> f64 {
        self.bottom - share * (self.bottom - self.top)
    }

    fn place(&self, [x, y]: [f64; 2]) -> Option<[f64; 2]> {
        Some([self.across(self.x.share(x)?), self.down(self.y.share(y)?)])
    }

    /// Each tick's place, its label's centre and its label, thinned evenly until none touch.
    fn x_ticks(&self, width: f64) -> Vec<(f64, f64, String)> {
        let ticks = fitted_ticks(self.x.ticks(((self.right - self.left) / 46.0) as usize), LONGEST_TICK.min(width));
        let placed = ticks.into_iter().map(|(share, label)| {
            let (at, half) = (self.across(share), text_width(&label) / 2.0);
            (at, at.min(width - half).max(half), label)
        });
        let placed: Vec<_> = placed.collect();
        let have_room = |&stride: &usize| {
            let pairs = placed.iter().step_by(stride).zip(placed.iter().step_by(stride).skip(1));
            pairs.into_iter().all(|(a, b)| b.1 - a.1 >= (text_width(&a.2) + text_width(&b.2)) / 2.0 + LETTER)
        };
        let stride = (1..placed.len()).find(have_room).unwrap_or(placed.len().max(1));
        placed.into_iter().step_by(stride).collect()
    }

    fn trace(&self, shape: &Shape) -> Trace {
        let mut trace = Trace::default();
        let ends = |&[x, low, high]: &[f64; 3]| self.place([x, low]).zip(self.place([x, high]));
        match shape {
            Shape::Line(points) => {
                let places: Vec<_> = points.iter().map(|&point| self.place(point)).collect();
                for run in places.split(Option::is_none) {
                    trace.stroke += &polyline(run.iter().flatten().copied());
                    if points.len() <= FEW_POINTS || run.len() == 1 {
                        trace.dots.extend(run.iter().flatten());
                    }
                }
            }
            Shape::Points(points) => trace.dots.extend(points.iter().filter_map(|&point| self.place(point))),
            Shape::Guide(ends) => trace.stroke = polyline(ends.iter().filter_map(|&end| self.place(end))),
            Shape::Ring(point) => trace.stroke.extend(self.place(*point).map(ring)),
            Shape::Bars(tops) => {
                let half = 0.4 * self.x.length(self.bar_step) * (self.right - self.left);
                let foot = self.down(self.y.share(0.0).unwrap_or(0.0));
                let bars = tops.iter().filter_map(|&top| self.place(top));
                trace.area.extend(bars.map(|[x, y]| rectangle([x - half, y], [x + half, foot])));
            }
            Shape::Band(spans) => {
                let places: Vec<_> = spans.iter().map(ends).collect();
                for run in places.split(Option::is_none).filter(|run| !run.is_empty()) {
                    let (lows, highs): (Vec<_>, Vec<_>) = run.iter().flatten().copied().unzip();
                    trace.area += &(polyline(lows.into_iter().chain(highs.into_iter().rev())) + "Z");
                }
            }
            Shape::Ranges(spans) => trace.stroke.extend(spans.iter().filter_map(ends).map(|(a, b)| whisker(a, b))),
            Shape::Horizontal(y) => {
                let y = self.y.share(*y).map(|share| self.down(share));
                trace.stroke.extend(y.map(|y| polyline([[self.left, y], [self.right, y]])));
            }
            Shape::Vertical(x) => {
                let x = self.x.share(*x).map(|share| self.across(share));
                trace.stroke.extend(x.map(|x| polyline([[x, self.top], [x, self.bottom]])));
            }
        }
        trace
    }
}

fn painted(layer: &Layer, trace: &Trace) -> Markup {
    let (class, colour) = match layer.colour {
        Colour::Blue => ("blue", "#2563b0"),
        Colour::Orange => ("orange", "#c9661a"),
        Colour::Green => ("green", "#1d8468"),
        Colour::Purple => ("purple", "#8455b5"),
        Colour::Grey => ("grey", "#838c97"),
    };
    let thin = layer.colour == Colour::Grey || matches!(layer.shape, Shape::Ranges(_));
    let (dot, dot_opacity) = match trace.dots.len() {
        ..=30 => (6.0, 1.0),
        31..=300 => (5.0, 0.55),
        _ => (4.0, 0.35),
    };
    html! {
        g class=(class) color=(colour) fill="none" stroke="currentColor"
            stroke-linecap="round" stroke-linejoin="round" {
            @if !trace.area.is_empty() {
                @let opacity = if matches!(layer.shape, Shape::Band(_)) { 0.18 } else { 0.85 };
                path d=(trace.area) fill="currentColor" fill-opacity=(opacity) stroke="none" {}
            }
            @if !trace.stroke.is_empty() {
                path d=(trace.stroke) stroke-width=(if thin { 1.3 } else { 2.0 })
                    stroke-dasharray=[layer.dashed.then_some("4 5")] {}
            }
            // Dots are separate elements, so that they darken where they overlap.
            g fill="currentColor" fill-opacity=(dot_opacity) stroke="none" {
                @for [x, y] in &trace.dots { circle cx=(px(*x)) cy=(px(*y)) r=(dot / 2.0) {} }
            }
        }
    }
}

/// The named layers in rows below `top`, and the height that they take.
fn legend(layers: &[Layer], width: f64, top: f64) -> (Markup, f64) {
    let (mut left, mut rows) = (0.0, 0.0);
    let mut entries = Vec::new();
    for (layer, name) in layers.iter().filter_map(|layer| Some((layer, layer.name.as_ref()?))) {
        let name = fitted(name, width - SWATCH - 8.0);
        let length = SWATCH + 8.0 + text_width(&name);
        if rows == 0.0 || left + length > width {
            (left, rows) = (0.0, rows + 1.0);
        }
        let middle = top + rows * LINE_HEIGHT - 8.0;
        entries.push(html! {
            (painted(layer, &swatch(&layer.shape, [left + 1.0 + SWATCH / 2.0, middle])))
            text.label color="#56606b" fill="currentColor" x=(px(left + SWATCH + 6.0)) y=(middle + 4.0) { (name) }
        });
        left += length + 4.0;
    }
    (html! { @for entry in entries { (entry) } }, rows * LINE_HEIGHT)
}

/// A sample of a shape, around a centre.
fn swatch(shape: &Shape, [x, y]: [f64; 2]) -> Trace {
    let half = SWATCH / 2.0;
    let mut trace = Trace::default();
    match shape {
        Shape::Line(_) | Shape::Horizontal(_) | Shape::Guide(_) => {
            trace.stroke = polyline([[x - half, y], [x + half, y]])
        }
        Shape::Vertical(_) => trace.stroke = polyline([[x, y - 6.5], [x, y + 6.5]]),
        Shape::Points(_) => trace.dots.push([x, y]),
        Shape::Ring(_) => trace.stroke = ring([x, y]),
        Shape::Bars(_) | Shape::Band(_) => trace.area = rectangle([x - 7.0, y - 5.0], [x + 7.0, y + 5.0]),
        Shape::Ranges(_) => trace.stroke = whisker([x, y - 6.0], [x, y + 6.0]),
    }
    trace
}

fn polyline(points: impl IntoIterator<Item = [f64; 2]>) -> String {
    let step =
        |(index, [x, y]): (usize, [f64; 2])| format!("{}{} {}", if index == 0 { 'M' } else { 'L' }, px(x), px(y));
    points.into_iter().enumerate().map(step).collect()
}

fn rectangle([left, top]: [f64; 2], [right, bottom]: [f64; 2]) -> String {
    polyline([[left, top], [right, top], [right, bottom], [left, bottom]]) + "Z"
}

fn whisker(low: [f64; 2], high: [f64; 2]) -> String {
    let cap = |[x, y]: [f64; 2]| polyline([[x - 3.0, y], [x + 3.0, y]]);
    polyline([low, high]) + &cap(low) + &cap(high)
}

fn ring([x, y]: [f64; 2]) -> String {
    format!("M{} {}a5 5 0 1 0 10 0a5 5 0 1 0-10 0", px(x - 5.0), px(y))
}

/// A tenth of a pixel is as fine as the eye needs, and keeps the file small.
fn px(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

fn text_width(text: &str) -> f64 {
    let letters = |c: char| match c {
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 1.7,
        'i' | 'j' | 'l' | 'f' | 'r' | 't' | ' ' | '.' | ',' | '-' | '(' | ')' => 0.65,
        _ if c.is_uppercase() => 1.25,
        _ => c.width().unwrap_or(0) as f64,
    };
    text.chars().map(letters).sum::<f64>() * LETTER
}

/// Printable text, shortened to fit a width.
fn fitted(text: &str, width: f64) -> String {
    let longest = (1.5 * width / LETTER) as usize;
    (1..=longest).rev().map(|limit| shortened(text, limit)).find(|text| text_width(text) <= width).unwrap_or_default()
}

fn fitted_ticks(ticks: Vec<Tick>, width: f64) -> Vec<Tick> {
    ticks.into_iter().map(|(share, label)| (share, fitted(&label, width))).collect()
}
