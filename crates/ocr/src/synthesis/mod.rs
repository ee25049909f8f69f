//! Artificial data: text drawn from fonts, on grounds, through a camera.

mod camera;
mod dice;
mod fonts;
mod grounds;
mod ink;
mod lines;
mod pages;
mod scene;
mod tiles;
mod wording;

use schuss_core::{Rng, Run};
use schuss_vision::Plane;

pub(crate) use dice::Dice;
pub use fonts::Fonts;
use fonts::Purpose;
use grounds::Grounds;
pub(crate) use lines::{Specimen, shaken};
pub use pages::PageKind;
pub use scene::Scene;
pub use wording::Words;

/// Draws endless labelled pictures of text.
#[derive(Clone, Debug)]
pub struct Studio {
    fonts: Fonts,
    words: Words,
    grounds: Grounds,
}

impl Studio {
    /// A studio whose grounds come from the run's seed.
    pub fn new(fonts: Fonts, words: Words, run: &Run) -> Self {
        Self { fonts, words, grounds: Grounds::new(192, run) }
    }

    /// Its fonts.
    pub fn fonts(&self) -> &Fonts {
        &self.fonts
    }

    /// Paper or paint of one shade, through which a ground shows by `depth`.
    fn surface(&self, width: usize, height: usize, shade: f32, depth: f32, rng: &mut Rng) -> Plane {
        if depth == 0.0 {
            return Plane::filled(width, height, shade);
        }
        let mut surface = self.grounds.piece(width, height, rng);
        surface.values_mut().iter_mut().for_each(|ground| *ground = (shade + depth * (*ground - 0.5)).clamp(0.0, 1.0));
        surface
    }
}

/// How much of a ground shows through the paper under ink of this contrast.
fn show_through(contrast: f32, rng: &mut Rng) -> f32 {
    if rng.chance(0.7) { 0.0 } else { contrast.abs() * rng.ratio(0.05, 0.7) }
}

fn printed_matter(rng: &mut Rng) -> Purpose {
    if rng.chance(0.5) { Purpose::Page } else { Purpose::Slip }
}

/// A row of dashes, dots or stars, which is no text.
fn rule(rng: &mut Rng) -> String {
    let mark = *rng.pick(&["-", "-", "-", "- ", "=", "*", ".", "_"]);
    mark.repeat(rng.count(10, 40))
}
