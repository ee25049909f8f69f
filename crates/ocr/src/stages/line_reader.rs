//! Reading a whole line at once, with no cuts between its characters.
//!
//! The network gives a class for every two columns of the strip.

use schuss_vision::{ConvNet, Convolution, Layer, Loss, Maps, Plane, Pupil, Trace, softmax};

use crate::alphabet::{self, CLASSES};
use crate::ctc::{Label, cost_and_slopes};
use crate::decoding::decode;
use crate::line::STRIP_CAPITALS;
use crate::synthesis::Specimen;
use crate::{Character, Line};

const FRAME: f32 = 2.0;
/// Each place of the network's output, four columns wide, holds two frames.
pub(crate) const OUTPUTS: usize = 2 * CLASSES;
/// The columns of strips in one share of a mini-batch.
const COLUMNS_IN_LESSON: usize = 1800;

pub(crate) fn layers() -> Vec<Layer> {
    let context = |spread| Convolution::new(192, [1, 3]).dilation([1, spread]).residual();
    let layers = [
        Convolution::new(32, [4, 4]).stride([2, 2]),
        Convolution::new(64, [3, 3]).stride([2, 2]),
        Convolution::new(64, [3, 3]).residual(),
        Convolution::new(96, [3, 3]).stride([2, 1]),
        Convolution::new(192, [4, 1]).unpadded(),
        context(1),
        context(3),
        context(6),
        Convolution::new(OUTPUTS, [1, 1]).linear(),
    ];
    layers.map(Layer::from).into()
}

/// Learns from new specimens, by the cost of [`cost_and_slopes`].
pub(crate) fn lesson(specimen: impl Fn(&mut Pupil<'_>) -> Specimen, pupil: &mut Pupil<'_>) {
    let mut columns = 0;
    while columns < COLUMNS_IN_LESSON {
        let Specimen { strip, text, extents } = specimen(pupil);
        columns += strip.width();
        // Where a character's place is known it must be said there, which speeds learning and gives words their boxes.
        let frames = |at: usize| {
            extents.get(at).map_or(0..usize::MAX, |[from, to]| {
                let (middle, reach) = ((from + to) / 2.0, (0.3 * (to - from)).max(3.0));
                ((middle - reach) / FRAME) as usize..((middle + reach) / FRAME) as usize + 1
            })
        };
        let text: Vec<Label> =
            text.chars().enumerate().filter_map(|(at, c)| Some((alphabet::class(c)?, frames(at)))).collect();
        pupil.learn(&Maps::from(&strip), |output, slopes| {
            output
                .values()
                .chunks(CLASSES)
                .zip(slopes.chunks_mut(CLASSES))
                .for_each(|(scores, out)| softmax(scores, out));
            cost_and_slopes(slopes, CLASSES, &text)
                .map_or(Loss::default(), |sum| Loss { sum, count: text.len() as f64 })
        });
    }
}

/// The characters of a line's strip.
pub(crate) fn read(network: &ConvNet, line: &Line, strip: &Plane) -> Vec<Character> {
    let mut trace = Trace::default();
    let scores = network.forward(&Maps::from(strip), &mut trace).values();
    let mut probabilities = scores.to_vec();
    scores.chunks(CLASSES).zip(probabilities.chunks_mut(CLASSES)).for_each(|(scores, out)| softmax(scores, out));
    let said =
        Vec::from_iter(decode(&probabilities).iter().map(|said| (said.character, FRAME * said.frame, said.confidence)));
    let steps = said.windows(2).filter(|pair| pair[0].0 != ' ' && pair[1].0 != ' ').map(|pair| pair[1].1 - pair[0].1);
    let pitch = (steps.clone().sum::<f32>() + 0.7 * STRIP_CAPITALS) / (steps.count() + 1) as f32;
    let character = |&(character, middle, confidence): &(char, f32, f32)| {
        let half = pitch
            * if "!'(),.:;I[]ijl|".contains(character) {
                0.3
            } else if "MWmw@".contains(character) {
                0.7
            } else {
                0.55
            };
        Character { character, extent: [middle - half, middle + half].map(|column| line.along(column)), confidence }
    };
    said.iter().map(character).collect()
}
