//! A grid of small images on one scale of colour.

use schuss_core::summary::{count, figure};
use schuss_core::{Error, Matrix, Result};

use super::ink::Ink;
use super::scene::{Anchor, Edge, LINE_HEIGHT, Mark, Point, Scene, fitted, rectangle, text_width};
use super::{Colour, Figure};

pub(super) const MOST_PIXELS: usize = 250_000;
/// Odd, so that zero has the middle shade to itself.
const SHADES: usize = 63;
const SIGNED: [u32; 5] = [0x173f73, 0x5f9bd8, 0xffffff, 0xeda062, 0x8f3d08];
const UNSIGNED: [u32; 2] = [0xffffff, 0x1c232b];
const GAP: f64 = 8.0;

impl Figure {
    /// Each row of a matrix as an image of `[height, width]` pixels, with a caption each or none.
    ///
    /// Zero is white. If any value is negative, those are blue and positive ones orange. A value
    /// that is not finite is green.
    pub fn images(matrix: &Matrix<'_>, [height, width]: [usize; 2], captions: &[&str]) -> Result<Self> {
        let (images, pixels) = (matrix.rows(), matrix.columns());
        if height.checked_mul(width) != Some(pixels) {
            return Err(Error::usage(format!("a row of {pixels} numbers is no image of {height} by {width}")));
        }
        if !(1..=MOST_PIXELS).contains(&images.saturating_mul(pixels)) {
            let (most, given) = (count(MOST_PIXELS), count(images.saturating_mul(pixels)));
            return Err(Error::usage(format!("the images of a figure have 1 to {most} pixels in all, not {given}")));
        }
        let values = &matrix.view().into_vec();
        if !captions.is_empty() && captions.len() != images {
            return Err(Error::usage(format!("there are {images} images, but {} captions", captions.len())));
        }
        let columns = columns(images);
        let pixel = ((560.0 / columns as f64).min(130.0) / height.max(width) as f64).floor().max(1.0);
        let size = [pixel * width as f64, pixel * height as f64];
        let stride = [size[0] + GAP, size[1] + GAP + if captions.is_empty() { 0.0 } else { LINE_HEIGHT }];
        let corner =
            |image: usize| [1.0 + (image % columns) as f64 * stride[0], 1.0 + (image / columns) as f64 * stride[1]];

        let key = Key::of(values);
        let mut tiles = vec![Vec::new(); SHADES + 1];
        for (line, row) in values.chunks(width).enumerate() {
            let [mut x, top] = corner(line / height);
            let y = top + (line % height) as f64 * pixel;
            for run in row.chunk_by(|a, b| key.shade(*a) == key.shade(*b)) {
                let end = x + run.len() as f64 * pixel;
                tiles[key.shade(run[0])].push(rectangle([x, y], [end, y + pixel]));
                x = end;
            }
        }
        let tile = |(shade, rings)| Mark::Area { rings, ink: key.ink(shade), opacity: 1.0, edge: Edge::Crisp };
        let mut marks: Vec<_> = tiles.into_iter().enumerate().map(tile).collect();
        marks.extend((0..images).map(|image| border(corner(image), size)));
        marks.extend(captions.iter().enumerate().map(|(image, caption)| {
            let [x, y] = corner(image);
            Mark::label([x + size[0] / 2.0, y + size[1] + 15.0], fitted(caption, size[0] + GAP / 2.0), Anchor::Middle)
        }));
        let bottom = images.div_ceil(columns) as f64 * stride[1] + 8.0;
        let (legend, legend_width) = key.legend();
        marks.push(Mark::Moved { by: [0.0, bottom], marks: legend });
        let size = [(columns as f64 * stride[0] - GAP + 2.0).max(legend_width), bottom + 14.0];
        Ok(Self(Scene { size, description: format!("{images} images of {height} by {width} pixels"), marks }))
    }
}

/// A number of columns that makes the grid wider than tall, and if possible fills its last row.
fn columns(images: usize) -> usize {
    let square = (images as f64).sqrt().ceil() as usize;
    let fewest = square.max(images.min(5));
    (fewest..=2 * square).find(|&columns| images.is_multiple_of(columns)).unwrap_or(fewest)
}

fn border([x, y]: Point, [width, height]: [f64; 2]) -> Mark {
    let mut line = rectangle([x - 0.5, y - 0.5], [x + width + 0.5, y + height + 0.5]);
    line.push(line[0]);
    Mark::lines(vec![line], Ink::GRID, 1.0)
}

/// Which value has which colour.
struct Key {
    largest: f64,
    signed: bool,
}

impl Key {
    fn of(values: &[f64]) -> Self {
        let finite = || values.iter().filter(|value| value.is_finite());
        let largest = finite().map(|value| value.abs()).fold(0.0, f64::max);
        Self { largest: if largest > 0.0 { largest } else { 1.0 }, signed: finite().any(|&value| value < 0.0) }
    }

    fn shade(&self, value: f64) -> usize {
        let share = if self.signed { 0.5 + 0.5 * (value / self.largest) } else { value / self.largest };
        if value.is_finite() { (share * (SHADES - 1) as f64).round() as usize } else { SHADES }
    }

    fn ink(&self, shade: usize) -> Ink {
        match shade {
            SHADES => Colour::Green.ink(),
            _ => Ink::along(if self.signed { &SIGNED } else { &UNSIGNED }, shade as f64 / (SHADES - 1) as f64),
        }
    }

    /// A bar of every shade between the values at its ends, and the width of it all.
    fn legend(&self) -> (Vec<Mark>, f64) {
        let (low, high) = (figure(if self.signed { -self.largest } else { 0.0 }), figure(self.largest));
        let left = text_width(&low).ceil() + 7.0;
        let at = |shade: usize| left + 2.0 * shade as f64;
        let tile =
            |shade| Mark::solid(rectangle([at(shade), 1.0], [at(shade + 1), 11.0]), self.ink(shade), Edge::Crisp);
        let mut marks: Vec<_> = (0..SHADES).map(tile).collect();
        let width = at(SHADES) + 7.0 + text_width(&high);
        marks.push(border([left, 1.0], [at(SHADES) - left, 10.0]));
        marks.push(Mark::label([left - 6.0, 10.5], low, Anchor::End));
        marks.push(Mark::label([at(SHADES) + 6.0, 10.5], high, Anchor::Start));
        (marks, width)
    }
}
