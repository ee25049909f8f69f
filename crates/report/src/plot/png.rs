//! A scene painted as PNG. Its text is DejaVu Sans, which is built in; see FONT-LICENSE.

use schuss_core::{Error, Result};
use tiny_skia::{Color, FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};
use ttf_parser::{Face, OutlineBuilder};

use super::ink::Ink;
use super::scene::{Anchor, DASHES, Edge, Mark, Point, Scene};

/// Two pixels to each of the scene's, as on a sharp screen.
const SCALE: f32 = 2.0;
const MOST_PIXELS: f64 = 64e6;

pub fn paint(scene: &Scene) -> Result<Vec<u8>> {
    let [width, height] = scene.size.map(|side| (side * f64::from(SCALE)).ceil());
    let pixmap = (width * height <= MOST_PIXELS).then(|| Pixmap::new(width as u32, height as u32)).flatten();
    let mut pixmap = pixmap.ok_or_else(|| {
        Error::usage(format!("a PNG has at most 64 million pixels, but this would have {width} by {height}"))
            .with_help("make the figure smaller, or save it as SVG")
    })?;
    pixmap.fill(Color::WHITE);
    let font = Face::parse(dejavu::sans::regular(), 0).expect("the built-in font is sound");
    let mut canvas = Canvas { pixmap, font };
    scene.marks.iter().for_each(|mark| canvas.draw(mark, Transform::from_scale(SCALE, SCALE)));
    canvas.pixmap.encode_png().map_err(|cause| Error::data(format!("cannot encode the PNG: {cause}")))
}

struct Canvas {
    pixmap: Pixmap,
    font: Face<'static>,
}

impl Canvas {
    fn draw(&mut self, mark: &Mark, view: Transform) {
        match mark {
            Mark::Area { rings, ink, opacity, edge } => {
                let paint = Paint { anti_alias: !matches!(edge, Edge::Crisp), ..paint_of(*ink, *opacity) };
                self.fill(path(rings, true), &paint, FillRule::EvenOdd, view);
                if let Edge::Lined(ink, width) = edge {
                    self.stroke(path(rings, true), *ink, *width, false, view);
                }
            }
            Mark::Stroke { lines, ink, width, dashed } => self.stroke(path(lines, false), *ink, *width, *dashed, view),
            Mark::Dots { centres, ink, opacity, radius, marker } => {
                for &centre in centres {
                    let corners = marker.corners(centre, *radius);
                    let shape = corners.map_or_else(|| circle(centre, *radius), |corners| path(&[corners], true));
                    self.fill(shape, &paint_of(*ink, *opacity), FillRule::Winding, view);
                }
            }
            Mark::Rings { centres, ink, radius, width } => {
                centres.iter().for_each(|&centre| self.stroke(circle(centre, *radius), *ink, *width, false, view));
            }
            Mark::Text { at: [x, y], text, ink, size, anchor } => {
                let mut pen = Pen { path: PathBuilder::new(), at: 0.0 };
                for glyph in text.chars().map(|c| self.font.glyph_index(c).unwrap_or_default()) {
                    self.font.outline_glyph(glyph, &mut pen);
                    pen.at += f32::from(self.font.glyph_hor_advance(glyph).unwrap_or(0));
                }
                let before = match anchor {
                    Anchor::Start => 0.0,
                    Anchor::Middle => pen.at / 2.0,
                    Anchor::End => pen.at,
                };
                let unit = *size as f32 / f32::from(self.font.units_per_em());
                let view = view.pre_translate(*x as f32 - before * unit, *y as f32).pre_scale(unit, -unit);
                self.fill(pen.path, &paint_of(*ink, 1.0), FillRule::Winding, view);
            }
            Mark::Moved { by: [x, y], marks } => {
                marks.iter().for_each(|mark| self.draw(mark, view.pre_translate(*x as f32, *y as f32)));
            }
        }
    }

    fn fill(&mut self, path: PathBuilder, paint: &Paint<'_>, rule: FillRule, view: Transform) {
        if let Some(path) = path.finish() {
            self.pixmap.fill_path(&path, paint, rule, view, None);
        }
    }

    fn stroke(&mut self, path: PathBuilder, ink: Ink, width: f64, dashed: bool, view: Transform) {
        let dash = StrokeDash::new(DASHES.to_vec(), 0.0).filter(|_| dashed);
        let (line_cap, line_join) = (LineCap::Round, LineJoin::Round);
        let stroke = Stroke { width: width as f32, line_cap, line_join, dash, ..Stroke::default() };
        if let Some(path) = path.finish() {
            self.pixmap.stroke_path(&path, &paint_of(ink, 1.0), &stroke, view, None);
        }
    }
}

fn paint_of(Ink { rgb: [red, green, blue], .. }: Ink, opacity: f64) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, (255.0 * opacity).round() as u8);
    paint
}

fn path(lines: &[Vec<Point>], closed: bool) -> PathBuilder {
    let mut path = PathBuilder::new();
    for line in lines.iter().filter(|line| line.len() > 1) {
        path.move_to(line[0][0] as f32, line[0][1] as f32);
        line[1..].iter().for_each(|&[x, y]| path.line_to(x as f32, y as f32));
        if closed {
            path.close();
        }
    }
    path
}

fn circle([x, y]: Point, radius: f64) -> PathBuilder {
    let mut path = PathBuilder::new();
    path.push_circle(x as f32, y as f32, radius as f32);
    path
}

/// Gathers a line of glyphs into one path, in the font's units.
struct Pen {
    path: PathBuilder,
    at: f32,
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(self.at + x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(self.at + x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        self.path.quad_to(self.at + x1, y1, self.at + x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.path.cubic_to(self.at + x1, y1, self.at + x2, y2, self.at + x, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}
