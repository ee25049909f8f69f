//! Single lines, cut out as the detector would find them.

use schuss_core::Rng;
use schuss_vision::Plane;

use super::fonts::Purpose;
use super::ink::{Ink, Style};
use super::scene::Pen;
use super::wording::{Register, registration};
use super::{Dice, Scene, Studio, camera, printed_matter, rule, show_through};
use crate::line::strip;
use crate::{Line, Written};

/// A strip, with its text and the columns in which each character starts and ends.
#[derive(Clone, Debug)]
pub(crate) struct Specimen {
    pub strip: Plane,
    pub text: String,
    pub extents: Vec<[f32; 2]>,
}

impl Studio {
    pub(crate) fn specimen(&self, rng: &mut Rng) -> Specimen {
        loop {
            if let Some((mut scene, written)) = self.lone_line(rng) {
                camera::capture(&mut scene.picture, written.line.height, rng);
                let line = shaken(written.line, rng);
                let column = |along| line.column(line.place_of(written.line.point(along, 0.0))[0]);
                let extents = written.extents.iter().map(|extent| extent.map(column)).collect();
                return Specimen { strip: strip(&scene.picture, &line), text: written.text, extents };
            }
        }
    }

    fn lone_line(&self, rng: &mut Rng) -> Option<(Scene, Written)> {
        let purpose = if rng.chance(0.24) { Purpose::Sign } else { printed_matter(rng) };
        let (style, height) = (Style::pick(&self.fonts, purpose, rng), rng.ratio(8.0, 29.0) * rng.between(0.85, 1.05));
        let text = match purpose == Purpose::Sign && rng.chance(0.8) {
            true => registration(rng),
            false => self.words.line(Register::pick(rng), rng.count(1, 16), rng),
        };
        let ink = Ink::set(&text, &style, height, rng)?;
        let (length, angle) = (ink.length() * height, rng.about(0.02));
        let (width, rows) = ((length + 3.0 * height) as usize, (2.6 * height + length * angle.abs()) as usize);
        let start = [1.5 * height + rng.about(0.5), (rows as f32 - length * angle) / 2.0 - 0.08 * height];
        let pen = Pen::pick(start, height, angle, 0.15, rng);

        let is_empty = rng.chance(0.04);
        let on_panel = purpose == Purpose::Sign && rng.chance(0.9);
        let mut scene = Scene::new(match on_panel || is_empty {
            true => self.surface(width, rows, rng.between(0.1, 0.7), rng.between(0.1, 1.0), rng),
            false => self.surface(width, rows, pen.paper, show_through(pen.ink - pen.paper, rng), rng),
        });
        if is_empty {
            return Some((
                scene,
                Written { line: Line { length, ..pen.line }, text: String::new(), extents: Vec::new() },
            ));
        } else if on_panel {
            scene.write_sign(&pen, &ink, rng);
        } else {
            scene.write(&pen, &ink);
            surround(&mut scene, &pen, &ink, &style, rng);
        }
        scene.lines.pop().map(|written| (scene, written))
    }
}

/// Adds what reaches into a line on a page: its neighbours, rules, specks and the stroke of a pen.
fn surround(scene: &mut Scene, pen: &Pen, ink: &Ink, style: &Style<'_>, rng: &mut Rng) {
    let (spacing, length) = (rng.between(1.3, 1.9), ink.length());
    for side in [-1.0, 1.0] {
        if rng.chance(0.4) {
            scene.stamp(&pen.moved(rng.about(2.0), side * spacing), ink);
        } else if rng.chance(0.1) {
            let at = side * rng.between(0.6, 1.0);
            scene.fill(
                pen,
                [rng.about(2.0), length + rng.about(2.0)],
                [at, at + side * rng.between(0.03, 0.1)],
                pen.ink,
            );
        } else if let Some(rule) = rng.chance(0.05).then(|| Ink::set(&rule(rng), style, pen.line.height, rng)).flatten()
        {
            scene.stamp(&pen.moved(-1.0, side * rng.between(1.0, 1.5)), &rule);
        }
        if rng.chance(0.04) {
            let at = (0.5 + side / 2.0) * length + side * rng.between(0.25, 0.9);
            scene.fill(pen, [at - 0.04, at + 0.04], [-2.0, 2.0], pen.ink);
        }
    }
    for _ in 0..if rng.chance(0.15) { rng.count(1, 6) } else { 0 } {
        let place = [rng.between(-1.0, length + 1.0), rng.between(-1.0, 1.0)];
        scene.emblem(pen, place, [rng.between(0.02, 0.06); 2], pen.ink, rng);
    }
    if rng.chance(0.05) {
        let mut stroke = pen.moved(rng.between(0.0, length), rng.about(0.6));
        stroke.line.angle = rng.about(0.8);
        let shade = pen.paper + rng.between(0.3, 0.9) * (pen.ink - pen.paper);
        scene.fill(&stroke, [-rng.between(0.0, 5.0), rng.between(0.0, 5.0)], [0.0, rng.between(0.03, 0.09)], shade);
    }
}

/// The line with errors like the detector's.
pub(crate) fn shaken(line: Line, rng: &mut Rng) -> Line {
    let (size, error) = (line.height, if rng.chance(0.2) { 1.8 } else { 0.9 });
    let [before, after] = [(); 2].map(|()| size * rng.between(-0.35, 0.6));
    let length = (line.length + before + after).max(0.2 * size);
    let tilt = rng.about(0.09 * error) * size / length.max(3.0 * size);
    Line {
        start: line.point(-before, rng.about(0.045 * error) * size - tilt * length / 2.0),
        length,
        height: size * rng.about(0.065 * error).exp(),
        angle: line.angle + tilt,
        sag: rng.about(0.04) * size,
        light: line.light ^ rng.chance(0.02),
    }
}
