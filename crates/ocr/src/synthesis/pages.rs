//! Whole pictures, on which a reader is measured.

use schuss_core::Rng;
use schuss_vision::Plane;

use super::fonts::Purpose;
use super::ink::{Ink, Style};
use super::scene::Pen;
use super::wording::{Register, registration};
use super::{Dice, Scene, Studio, camera, show_through};

/// What a generated picture shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PageKind {
    /// Prose in black on white, as a good scanner gives it.
    Clean,
    /// A slip from a small printer, worn, askew and unevenly lit.
    Slip,
    /// Signs and number plates in a cluttered scene.
    Street,
}

impl PageKind {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Clean, Self::Slip, Self::Street];

    /// Its name after `--kind`.
    pub fn name(self) -> &'static str {
        ["clean", "slip", "street"][self as usize]
    }
}

impl Studio {
    /// A picture with all its text inside it.
    pub fn page(&self, kind: PageKind, rng: &mut Rng) -> Scene {
        match kind {
            PageKind::Clean => self.clean_page(rng),
            PageKind::Slip => self.slip(rng),
            PageKind::Street => self.street(rng),
        }
    }

    fn clean_page(&self, rng: &mut Rng) -> Scene {
        let (style, height) = (Style::plain(self.fonts.pick(Purpose::Page, rng)), rng.ratio(12.0, 32.0));
        let mut scene = Scene::new(Plane::filled((56.0 * height) as usize, (30.0 * height) as usize, 1.0));
        let pen = Pen { lean: 0.0, ink: 0.0, paper: 1.0, ..Pen::pick([3.0 * height; 2], height, 0.0, 0.0, rng) };
        let spacing = rng.between(1.65, 2.1);
        for row in 0..12 {
            let ink = Ink::set(&self.words.line(Register::Prose, 48, rng), &style, height, rng);
            if let Some(ink) = ink.filter(|ink| ink.length() < 52.0) {
                scene.write(&pen.moved(0.0, row as f32 * spacing), &ink);
            }
        }
        scene
    }

    fn slip(&self, rng: &mut Rng) -> Scene {
        let (style, height) = (Style::pick(&self.fonts, Purpose::Slip, rng), rng.ratio(12.0, 28.0));
        let pen = Pen::pick([3.0 * height, 5.0 * height], height, rng.about(0.025), 0.1, rng);
        let (width, rows) = ((38.0 * height) as usize, (44.0 * height) as usize);
        let mut scene =
            Scene::new(self.surface(width, rows, pen.paper, show_through(pen.ink - pen.paper, rng) / 2.0, rng));
        let (spacing, register) = (rng.between(1.45, 2.0), *rng.pick(&[Register::Capitals, Register::Form]));
        for row in 0..17 {
            let mut along = rng.between(0.0, 3.0);
            for (register, length) in [(register, rng.count(4, 18)), (Register::Figures, 1), (Register::Figures, 1)] {
                let ink = Ink::set(&self.words.line(register, length, rng), &style, height, rng);
                if let Some(ink) = ink.filter(|ink| along + ink.length() < 31.0) {
                    scene.write(&pen.moved(along, row as f32 * spacing), &ink);
                    along += ink.length() + rng.between(2.5, 12.0);
                }
            }
        }
        camera::capture(&mut scene.picture, height, rng);
        scene
    }

    fn street(&self, rng: &mut Rng) -> Scene {
        let mut scene = Scene::new(self.surface(800, 600, 0.5, rng.between(0.5, 1.2), rng));
        for middle in [110.0, 300.0, 490.0] {
            let (style, height) = (Style::pick(&self.fonts, Purpose::Sign, rng), rng.ratio(10.0, 45.0));
            if let Some(ink) = Ink::set(&registration(rng), &style, height, rng) {
                let pen = Pen::pick([rng.between(300.0, 500.0), middle], height, rng.about(0.07), 0.2, rng);
                scene.write_sign(&pen.moved(-ink.length() / 2.0, 0.0), &ink, rng);
            }
        }
        camera::capture(&mut scene.picture, 12.0, rng);
        scene
    }
}
