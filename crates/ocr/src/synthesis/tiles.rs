//! Small pieces of pages and of scenes, from which the detector learns.

use schuss_core::Rng;

use super::fonts::Purpose;
use super::ink::{Ink, Style};
use super::scene::Pen;
use super::wording::{Register, registration};
use super::{Dice, Scene, Studio, camera, printed_matter, rule, show_through};

impl Studio {
    /// A square picture in which most capitals are 6 to 19 pixels high, and some are larger or smaller.
    pub(crate) fn tile(&self, side: usize, rng: &mut Rng) -> Scene {
        let height = match rng.below(100) {
            0..6 => rng.ratio(3.5, 6.0),
            6..14 => rng.ratio(19.0, 60.0),
            _ => rng.ratio(6.0, 19.0),
        };
        let spread = *rng.pick(&[0.01, 0.04, 0.15]);
        let angle = rng.about(spread);
        let mut scene = if rng.chance(0.45) {
            self.piece_of_page(side, height, angle, rng)
        } else {
            self.piece_of_street(side, height, angle, rng)
        };
        camera::capture(&mut scene.picture, height.clamp(7.0, 16.0), rng);
        scene
    }

    fn piece_of_page(&self, side: usize, height: f32, angle: f32, rng: &mut Rng) -> Scene {
        let room = side as f32 / height;
        let mut pen =
            Pen::pick([0.0, 0.0], height, angle, 0.2, rng).moved(room * rng.between(-0.3, 0.3), rng.between(-1.0, 2.0));
        let mut scene = Scene::new(self.surface(side, side, pen.paper, show_through(pen.ink - pen.paper, rng), rng));
        let (style, register) = (Style::pick(&self.fonts, printed_matter(rng), rng), Register::pick(rng));
        let (spacing, is_table) = (rng.ratio(1.3, 2.6), rng.chance(0.5));
        if rng.chance(0.15) {
            let (at, width) = (-rng.between(0.4, 1.5), *rng.pick(&[0.1, 30.0]));
            scene.fill(&pen, [at - width, at], [-30.0, 30.0], rng.between(0.0, 1.0));
        }
        while pen.line.start[1] < side as f32 + height {
            match rng.below(20) {
                0..2 => {}
                2 => scene.fill(&pen, [-1.0, room], [-0.05, 0.05], pen.ink),
                3 => Ink::set(&rule(rng), &style, height, rng).iter().for_each(|rule| scene.stamp(&pen, rule)),
                4 if rng.chance(0.4) => barcode(&mut scene, &pen, room, rng),
                _ => {
                    let mut along = if is_table { rng.between(0.0, 3.0) } else { 0.0 };
                    while along < room {
                        let register = if is_table && rng.chance(0.4) { Register::Figures } else { register };
                        let length = if is_table { rng.count(1, 8) } else { rng.count(2, 2 * room as usize + 2) };
                        let text = if is_table && rng.chance(0.15) {
                            rng.letter("0111123456789ASTXZ").into()
                        } else {
                            self.words.line(register, length, rng)
                        };
                        let Some(ink) = Ink::set(&text, &style, height, rng) else { break };
                        scene.write(&pen.moved(along, 0.0), &ink);
                        along += ink.length() + if is_table { rng.between(1.6, 6.0) } else { room };
                    }
                }
            }
            pen = pen.moved(0.0, spacing);
        }
        scene
    }

    fn piece_of_street(&self, side: usize, height: f32, angle: f32, rng: &mut Rng) -> Scene {
        let mut scene = Scene::new(self.surface(side, side, rng.between(0.25, 0.75), rng.between(0.2, 1.3), rng));
        let mut middle = height * rng.between(1.0, 4.0);
        while middle < side as f32 {
            let on_panel = rng.chance(0.7);
            let style = Style::pick(&self.fonts, if rng.chance(0.75) { Purpose::Sign } else { Purpose::Page }, rng);
            let text = if on_panel && rng.chance(0.7) {
                registration(rng)
            } else {
                self.words.line(Register::pick(rng), rng.count(2, 8), rng)
            };
            if let Some(ink) = Ink::set(&text, &style, height, rng).filter(|_| rng.chance(0.75)) {
                let centre = [side as f32 * rng.between(0.25, 0.75), middle];
                let pen = Pen::pick(centre, height, angle, if on_panel { 0.2 } else { 0.5 }, rng)
                    .moved(-ink.length() / 2.0, 0.0);
                if on_panel {
                    scene.write_sign(&pen, &ink, rng);
                } else {
                    // Whoever writes on a picture chooses a quiet place.
                    let (calm, length) = (rng.between(0.65, 0.95), ink.length());
                    scene.paint(&pen, [-2.0, length + 2.0], [-1.9, 1.9], |u, v, under| {
                        under
                            + calm
                                * (1.9 - v.abs()).min(u + 2.0).min(length + 2.0 - u).clamp(0.0, 1.0)
                                * (pen.paper - under)
                    });
                    scene.write(&pen, &ink);
                }
            }
            middle += height * rng.between(3.5, 7.0);
        }
        scene
    }
}

fn barcode(scene: &mut Scene, pen: &Pen, room: f32, rng: &mut Rng) {
    let (mut along, unit) = (0.0, rng.ratio(0.05, 0.15));
    while along < room {
        let width = unit * rng.count(1, 4) as f32;
        scene.fill(pen, [along, along + width], [-0.55, 0.55], pen.ink);
        along += width + unit * rng.count(1, 4) as f32;
    }
}
