//! Character recognition: a classifier of one piece of a line at a time.

use schuss_vision::{ConvNet, Convolution, Layer, Loss, Maps, Plane, Pupil, Trace};

use super::{likeliest, log_loss};
use crate::alphabet::{self, BLANK, CLASSES};
use crate::line::STRIP_HEIGHT;
use crate::synthesis::{Dice, Specimen};
use crate::{Character, Line, Piece, Studio};

pub(crate) const WINDOW: usize = 24;

pub(crate) fn layers() -> Vec<Layer> {
    vec![
        Convolution::new(16, [4, 4]).stride([2, 2]).into(),
        Convolution::new(32, [3, 3]).stride([2, 2]).into(),
        Convolution::new(48, [3, 3]).into(),
        Layer::MaxPool(Some(2)),
        Convolution::new(96, [4, 3]).unpadded().into(),
        Convolution::new(CLASSES, [1, 1]).linear().into(),
    ]
}

/// The window about these columns. Its neighbours fade, so that it is clear which character is meant.
fn window(strip: &Plane, [from, to]: [f32; 2]) -> Maps {
    let (middle, half) = ((from + to) / 2.0, (to - from) / 2.0);
    let step = (2.0 * half / (WINDOW - 2) as f32).max(1.0);
    Maps::from(&Plane::from_fn(WINDOW, STRIP_HEIGHT, |x, y| {
        let aside = (x - WINDOW as f32 / 2.0) * step;
        strip.sample(middle + aside, y) * (1.0 - (aside.abs() - half - 1.0) / 3.0).clamp(0.2, 1.0)
    }))
}

pub(crate) fn lesson(studio: &Studio, pupil: &mut Pupil<'_>) {
    for _ in 0..6 {
        let Specimen { strip, text, extents } = studio.specimen(&mut pupil.rng);
        let mut pieces: Vec<_> = text
            .chars()
            .zip(extents)
            .filter(|(character, _)| *character != ' ')
            .map(|(character, extent)| (alphabet::class(character), extent))
            .collect();
        if pieces.is_empty() {
            pieces = (4..strip.width() - 12)
                .step_by(24)
                .map(|column| (None, [column as f32, column as f32 + pupil.rng.between(3.0, 18.0)]))
                .collect();
        }
        for (class, extent) in pieces {
            let window = window(&strip, extent.map(|column| column + pupil.rng.about(0.9)));
            pupil.learn(&window, |output, slopes| Loss {
                sum: log_loss(output.values(), class.unwrap_or(BLANK), slopes),
                count: 1.0,
            });
        }
    }
}

/// The characters in the pieces of a line's strip, with spaces before words.
pub(crate) fn classify(network: &ConvNet, line: &Line, strip: &Plane, pieces: &[Piece]) -> Vec<Character> {
    let (mut trace, mut characters) = (Trace::default(), Vec::new());
    for &Piece { extent, starts_word } in pieces {
        let window = window(strip, extent.map(|along| line.column(along)));
        let (class, confidence) = likeliest(network.forward(&window, &mut trace).values());
        characters.extend(starts_word.then_some(Character { character: ' ', extent: [extent[0]; 2], confidence: 1.0 }));
        characters.extend(alphabet::character(class).map(|character| Character { character, extent, confidence }));
    }
    characters
}
