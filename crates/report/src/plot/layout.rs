//! A plot laid out: its axes, its layers and its legend.

use super::axis::Tick;
use super::figure::titled;
use super::frame::{Frame, Trace, whisker};
use super::ink::Ink;
use super::scene::{Anchor, Edge, LETTER, LINE_HEIGHT, Mark, Point, Scene, fitted, rectangle, text_width};
use super::{Colour, Layer, Plot, Shape};

const SWATCH: f64 = 20.0;
const LONGEST_TICK: f64 = 18.0 * LETTER;
const MOST_TICKS: usize = 9;
const NOTE_SIZE: f64 = 10.5;

pub fn scene(plot: &Plot) -> Scene {
    let [width, height] = plot.size;
    let bar_step = bar_step(plot);
    let (xs, ys): (Vec<_>, Vec<_>) = plot.layers.iter().flat_map(|layer| extent(plot, &layer.shape, bar_step)).unzip();
    let (x, y) = (plot.x.fit(xs.into_iter().flatten()), plot.y.fit(ys.into_iter().flatten()));

    let (top, bottom) = (LINE_HEIGHT + 5.0, height - 2.0 * LINE_HEIGHT - 2.0);
    let y_ticks = fitted_ticks(y.ticks(MOST_TICKS.min(((bottom - top) / 28.0) as usize)), width / 3.0);
    let left = y_ticks.iter().map(|(_, label)| text_width(label)).fold(2.0 * LETTER, f64::max) + 8.0;
    let frame = Frame { x, y, left, right: width - 6.0, top, bottom, bar_step };
    let x_ticks = x_ticks(&frame, width);

    let levels = y_ticks.iter().map(|(share, _)| vec![[left, frame.down(*share)], [frame.right, frame.down(*share)]]);
    let uprights = x_ticks.iter().map(|&(at, _, _)| vec![[at, top], [at, bottom + 3.0]]);
    let mut marks = vec![Mark::lines(levels.chain(uprights).collect(), Ink::GRID, 1.0)];
    marks.push(Mark::label([0.0, 13.0], fitted(&plot.y.title, width), Anchor::Start));
    let y_label = |(share, label)| Mark::label([left - 6.0, frame.down(share) + 4.0], label, Anchor::End);
    marks.extend(y_ticks.into_iter().map::<Mark, _>(y_label));
    marks.extend(x_ticks.into_iter().map(|(_, at, label)| Mark::label([at, bottom + 17.0], label, Anchor::Middle)));
    let x_title = fitted(&plot.x.title, frame.right - left);
    marks.push(Mark::label([(left + frame.right) / 2.0, bottom + 35.0], x_title, Anchor::Middle));

    marks.extend(plot.layers.iter().flat_map(|layer| painted(layer, frame.trace(&layer.shape))));
    let (legend, legend_height) = legend(&plot.layers, width, height);
    marks.extend(legend);
    titled(Scene { size: [width, height + legend_height], description: plot.description.clone(), marks }, &plot.title)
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
    let even = |[x, y]: Point| plot.x.even(x).zip(plot.y.even(y));
    let corners: Vec<_> = match shape {
        Shape::Horizontal(y) => return vec![(None, plot.y.even(*y))],
        Shape::Vertical(x) => return vec![(plot.x.even(*x), None)],
        Shape::Guide(ends) => ends.iter().copied().filter_map(even).collect(),
        Shape::Line(points) | Shape::Steps(points) | Shape::Points(points) | Shape::Rings(points) => {
            points.iter().copied().filter_map(even).collect()
        }
        Shape::Curves(lines) | Shape::Region(lines) => lines.iter().flatten().copied().filter_map(even).collect(),
        Shape::Notes(notes) => notes.iter().filter_map(|(at, _)| even(*at)).collect(),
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

/// Each tick's place, its label's centre and its label, thinned evenly until none touch.
fn x_ticks(frame: &Frame<'_>, width: f64) -> Vec<(f64, f64, String)> {
    let most = MOST_TICKS.min(((frame.right - frame.left) / 46.0) as usize);
    let placed = fitted_ticks(frame.x.ticks(most), LONGEST_TICK.min(width)).into_iter().map(|(share, label)| {
        let (at, half) = (frame.across(share), text_width(&label) / 2.0);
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

fn fitted_ticks(ticks: Vec<Tick>, width: f64) -> Vec<Tick> {
    ticks.into_iter().map(|(share, label)| (share, fitted(&label, width))).collect()
}

fn painted(layer: &Layer, Trace { area, stroke, dots, rings, notes }: Trace) -> Vec<Mark> {
    let ink = layer.colour.ink();
    let thin = layer.thin || layer.colour == Colour::Grey || matches!(layer.shape, Shape::Ranges(_));
    let (radius, opacity) = match dots.len() {
        _ if matches!(layer.shape, Shape::Steps(_)) => (2.2, 1.0),
        ..=30 => (3.0, 1.0),
        31..=300 if layer.marker.is_some() => (3.0, 0.8),
        31..=300 => (2.5, 0.55),
        _ => (2.0, if layer.marker.is_some() { 0.6 } else { 0.35 }),
    };
    let shade = match layer.shape {
        Shape::Band(_) => 0.18,
        Shape::Region(_) if thin => 0.04,
        Shape::Region(_) => 0.13,
        _ => 0.85,
    };
    let width = if thin { 1.3 } else { 2.0 };
    let mut marks = vec![
        Mark::Area { rings: area, ink, opacity: shade, edge: Edge::Smooth },
        Mark::Stroke { lines: stroke, ink, width, dashed: layer.dashed },
        Mark::Dots { centres: dots, ink, opacity, radius, marker: layer.marker.unwrap_or_default() },
        Mark::Rings { centres: rings, ink, radius: if layer.thin { 6.5 } else { 5.0 }, width },
    ];
    for ([x, y], half, text) in notes {
        let backing = vec![rectangle([x - half, y - 7.0], [x + half, y + 7.0])];
        marks.push(Mark::Area { rings: backing, ink: Ink::PAPER, opacity: 0.8, edge: Edge::Smooth });
        marks.push(Mark::Text { at: [x, y + 3.8], text, ink, size: NOTE_SIZE, anchor: Anchor::Middle });
    }
    marks
}

/// The named layers in rows below `top`, and the height that they take.
fn legend(layers: &[Layer], width: f64, top: f64) -> (Vec<Mark>, f64) {
    let (mut left, mut rows) = (0.0, 0.0);
    let mut marks = Vec::new();
    for (layer, name) in layers.iter().filter_map(|layer| Some((layer, layer.name.as_ref()?))) {
        let name = fitted(name, width - SWATCH - 8.0);
        let length = SWATCH + 8.0 + text_width(&name);
        if rows == 0.0 || left + length > width {
            (left, rows) = (0.0, rows + 1.0);
        }
        let middle = top + rows * LINE_HEIGHT - 8.0;
        marks.extend(painted(layer, swatch(&layer.shape, [left + 1.0 + SWATCH / 2.0, middle])));
        marks.push(Mark::label([left + SWATCH + 6.0, middle + 4.0], name, Anchor::Start));
        left += length + 4.0;
    }
    (marks, rows * LINE_HEIGHT)
}

/// A sample of a shape, around a centre.
fn swatch(shape: &Shape, [x, y]: Point) -> Trace {
    let level = vec![[x - SWATCH / 2.0, y], [x + SWATCH / 2.0, y]];
    let mut trace = Trace::default();
    match shape {
        Shape::Line(_) | Shape::Curves(_) | Shape::Horizontal(_) | Shape::Guide(_) => trace.stroke.push(level),
        Shape::Steps(_) => (trace.stroke, trace.dots) = (vec![level], vec![[x, y]]),
        Shape::Vertical(_) => trace.stroke.push(vec![[x, y - 6.5], [x, y + 6.5]]),
        Shape::Points(_) => trace.dots.push([x, y]),
        Shape::Rings(_) => trace.rings.push([x, y]),
        Shape::Bars(_) | Shape::Band(_) | Shape::Region(_) => {
            trace.area.push(rectangle([x - 7.0, y - 5.0], [x + 7.0, y + 5.0]));
        }
        Shape::Ranges(_) => trace.stroke.extend(whisker([x, y - 6.0], [x, y + 6.0])),
        Shape::Notes(_) => {}
    }
    trace
}
