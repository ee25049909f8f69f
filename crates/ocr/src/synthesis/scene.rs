//! A picture being drawn, with the truth about its text.

use schuss_core::Rng;
use schuss_vision::Plane;

use super::Dice;
use super::ink::Ink;
use crate::{Line, Written};

/// Where and how the next thing is drawn. Lengths given to it are shares of the capitals' height.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pen {
    /// Its start, height, angle and lightness are those of the text.
    pub line: Line,
    /// How far upright strokes lean to the right.
    pub lean: f32,
    pub ink: f32,
    pub paper: f32,
}

impl Pen {
    /// A pen with two shades that can be told apart.
    pub fn pick(start: [f32; 2], height: f32, angle: f32, light_share: f32, rng: &mut Rng) -> Self {
        let (contrast, light) = (rng.between(0.05, 1.0).sqrt(), rng.chance(light_share));
        let darker = rng.between(0.0, 1.0 - contrast);
        let (ink, paper) = if light { (darker + contrast, darker) } else { (darker, darker + contrast) };
        let lean = if rng.chance(0.3) { rng.about(0.1) } else { 0.0 };
        Self { line: Line { start, height, angle, light, ..Line::default() }, lean, ink, paper }
    }

    pub fn moved(mut self, along: f32, below: f32) -> Self {
        self.line.start = self.line.point(along * self.line.height, below * self.line.height);
        self
    }
}

/// A picture with the text that is in it.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The picture.
    pub picture: Plane,
    /// Each line of text, in reading order.
    pub lines: Vec<Written>,
}

impl Scene {
    pub(super) fn new(picture: Plane) -> Self {
        Self { picture, lines: Vec::new() }
    }

    /// Changes each pixel of a box to `shade(along, below, its shade)`, with smooth edges.
    pub(super) fn paint(
        &mut self,
        pen: &Pen,
        along: [f32; 2],
        below: [f32; 2],
        mut shade: impl FnMut(f32, f32, f32) -> f32,
    ) {
        let (line, size) = (&pen.line, pen.line.height);
        let corners = along.map(|u| below.map(|v| line.point((u - pen.lean * v) * size, v * size)));
        let span = |axis: usize, len: usize| {
            let ends = corners.as_flattened().iter().map(|corner| corner[axis]);
            (ends.clone().fold(f32::MAX, f32::min) - 1.0) as usize..((ends.fold(0.0, f32::max) + 2.0) as usize).min(len)
        };
        let (columns, (sine, cosine)) = (span(0, self.picture.width()), line.angle.sin_cos());
        let (sine, cosine) = (sine / size, cosine / size);
        for row in span(1, self.picture.height()) {
            let y = row as f32 + 0.5 - line.start[1];
            for (pixel, column) in self.picture.row_mut(row).iter_mut().zip(0..columns.end as i32).skip(columns.start) {
                let x = column as f32 + 0.5 - line.start[0];
                let v = y * cosine - x * sine;
                let u = x * cosine + y * sine + pen.lean * v;
                let inside = (u - along[0]).min(along[1] - u).min(v - below[0]).min(below[1] - v) * size + 0.5;
                if inside > 0.0 {
                    *pixel += inside.min(1.0) * (shade(u, v, *pixel) - *pixel);
                }
            }
        }
    }

    pub(super) fn fill(&mut self, pen: &Pen, along: [f32; 2], below: [f32; 2], shade: f32) {
        self.paint(pen, along, below, |_, _, _| shade);
    }

    /// Draws ink that is not to be read.
    pub(super) fn stamp(&mut self, pen: &Pen, ink: &Ink) {
        let unit = ink.cover.height() as f32 / 2.0;
        let (across, margin) = (unit / ink.stretch, ink.margin * unit);
        self.paint(pen, [-0.2, ink.length() + 0.2], [-0.95, 0.98], |u, v, under| {
            under + ink.cover.sample(u * across + margin, (v + 1.0) * unit) * (pen.ink - under)
        });
    }

    pub(super) fn write(&mut self, pen: &Pen, ink: &Ink) {
        self.stamp(pen, ink);
        let scale = pen.line.height * ink.stretch;
        let extents = ink.extents.iter().map(|extent| extent.map(|at| at * scale)).collect();
        let line = Line { length: ink.length() * pen.line.height, ..pen.line };
        self.lines.push(Written { line, text: ink.text.clone(), extents });
    }

    /// Writes on a sign or a number plate: a panel with a rim, perhaps a band at one end and emblems in the gaps.
    pub(super) fn write_sign(&mut self, pen: &Pen, ink: &Ink, rng: &mut Rng) {
        let band = if rng.chance(0.55) { rng.between(0.4, 0.7) } else { 0.0 };
        let (left, right) = (-rng.ratio(0.1, 0.7), ink.length() + rng.ratio(0.12, 0.9));
        let (top, bottom, rim) = (-0.5 - rng.ratio(0.08, 0.35), 0.5 + rng.ratio(0.08, 0.35), rng.ratio(0.04, 0.35));
        let rim_shade = if rng.chance(0.7) { pen.ink } else { rng.between(0.0, 1.0) };
        self.fill(pen, [left - band - rim, right + rim], [top - rim, bottom + rim * rng.between(1.0, 2.0)], rim_shade);
        self.fill(pen, [left - band, right], [top, bottom], pen.paper);
        let blend = |share: f32| pen.paper + share * (pen.ink - pen.paper);
        if band > 0.0 {
            self.fill(pen, [left - band, left], [top, bottom], blend(rng.between(0.35, 1.0)));
            let (middle, width) = (left - band / 2.0, band * rng.between(0.15, 0.35));
            self.emblem(pen, [middle, -0.3], [0.3 * band, 0.17], blend(rng.between(0.2, 0.7)), rng);
            self.emblem(pen, [middle, 0.36], [width, 0.15], pen.paper, rng);
        }
        let gaps = ink.text.chars().zip(&ink.extents).filter(|(character, _)| *character == ' ');
        for [from, to] in gaps.map(|(_, gap)| gap.map(|at| at * ink.stretch)).filter(|[from, to]| to - from > 0.3) {
            let (middle, radius) = ((from + to) / 2.0, ((to - from) * rng.between(0.28, 0.44)).min(0.3));
            let places = *rng.pick(&[&[][..], &[], &[], &[0.0], &[0.0], &[-0.28, 0.28], &[-0.28, 0.28]]);
            for &below in places {
                self.emblem(
                    pen,
                    [middle, below],
                    [radius, radius * rng.between(1.0, 1.3)],
                    blend(rng.between(0.2, 0.9)),
                    rng,
                );
            }
        }
        for _ in 0..rng.below(5).saturating_sub(2) {
            let screw = [rng.between(left, right), rng.between(top, bottom)];
            self.emblem(pen, screw, [rng.between(0.04, 0.09); 2], blend(rng.between(0.3, 1.0)), rng);
        }
        self.write(pen, ink);
    }

    /// A mottled oval.
    pub(super) fn emblem(&mut self, pen: &Pen, [along, below]: [f32; 2], radii: [f32; 2], shade: f32, rng: &mut Rng) {
        let mottle = rng.between(0.0, 1.0);
        let pattern = Plane::from_fn(5, 5, |_, _| 1.0 - mottle * rng.between(0.0, 1.0));
        self.paint(pen, [along - radii[0], along + radii[0]], [below - radii[1], below + radii[1]], |u, v, under| {
            let (u, v) = ((u - along) / radii[0], (v - below) / radii[1]);
            under
                + (3.5 - 3.0 * (u * u + v * v)).clamp(0.0, 1.0)
                    * pattern.sample(2.5 * u + 2.5, 2.5 * v + 2.5)
                    * (shade - under)
        });
    }
}
