//! Character segmentation: a window slides along the line, and says what each column is part of.

use schuss_vision::{ConvNet, Convolution, Layer, Loss, Maps, Plane, Pupil, Trace};

use super::{likeliest, log_loss};
use crate::synthesis::Specimen;
use crate::{Line, Piece, Studio};

/// The middle of a character, a cut between two, the gap between words, and what lies beyond the text.
const CORE: usize = 0;
const CUT: usize = 1;
const GAP: usize = 2;
const OUTSIDE: usize = 3;
const KINDS: usize = 4;
/// Each place of the network's output holds four columns.
pub(crate) const OUTPUTS: usize = 4 * KINDS;
/// The share of a character's width on each side of its core.
const FLANK: f32 = 0.25;

pub(crate) fn layers() -> Vec<Layer> {
    let layers = [
        Convolution::new(16, [4, 4]).stride([2, 2]),
        Convolution::new(32, [3, 3]).stride([2, 2]),
        Convolution::new(48, [3, 3]).stride([2, 1]),
        Convolution::new(64, [4, 1]).unpadded(),
        Convolution::new(64, [1, 3]).residual(),
        Convolution::new(64, [1, 3]).dilation([1, 3]).residual(),
        Convolution::new(OUTPUTS, [1, 1]).linear(),
    ];
    layers.map(Layer::from).into()
}

pub(crate) fn lesson(studio: &Studio, pupil: &mut Pupil<'_>) {
    for _ in 0..6 {
        let Specimen { strip, text, extents } = studio.specimen(&mut pupil.rng);
        let mut kinds = vec![OUTSIDE; strip.width()];
        let mut mark = |from: f32, to: f32, kind| {
            kinds.iter_mut().take(to.round() as usize).skip(from.round() as usize).for_each(|column| *column = kind)
        };
        extents.first().zip(extents.last()).inspect(|(first, last)| mark(first[0], last[1], CUT));
        for (character, &[from, to]) in text.chars().zip(&extents) {
            let (middle, reach) = ((from + to) / 2.0, ((0.5 - FLANK) * (to - from)).max(1.0));
            if character == ' ' { mark(from, to, GAP) } else { mark(middle - reach, middle + reach, CORE) }
        }
        pupil.learn(&Maps::from(&strip), |output, slopes| {
            let columns = output.values().chunks(KINDS).zip(slopes.chunks_mut(KINDS)).zip(&kinds);
            let sum = columns.map(|((scores, slopes), &kind)| log_loss(scores, kind, slopes)).sum();
            Loss { sum, count: kinds.len() as f64 }
        });
    }
}

/// The characters of a line's strip, unread.
pub(crate) fn split(network: &ConvNet, line: &Line, strip: &Plane) -> Vec<Piece> {
    let mut trace = Trace::default();
    let scores = network.forward(&Maps::from(strip), &mut trace).values();
    let kinds: Vec<usize> = scores.chunks(KINDS).map(|scores| likeliest(scores).0).collect();
    let (mut pieces, mut column, mut gap) = (Vec::new(), 0, 0);
    for run in kinds.chunk_by(|one, next| one == next) {
        if run[0] == CORE {
            let (middle, half) = (column as f32 + run.len() as f32 / 2.0, run.len() as f32 / (2.0 - 4.0 * FLANK));
            pieces.push(Piece {
                extent: [middle - half, middle + half].map(|column| line.along(column)),
                starts_word: gap >= 2,
            });
            gap = 0;
        } else if run[0] != CUT {
            gap += run.len();
        }
        column += run.len();
    }
    pieces
}
