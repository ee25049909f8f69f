//! A small picture in colour.

use std::collections::BTreeMap;

use schuss_core::summary::count;
use schuss_core::{Error, Matrix, Result};

use super::Figure;
use super::images::MOST_PIXELS;
use super::ink::Ink;
use super::scene::{Edge, Mark, Scene, rectangle};

impl Figure {
    /// A picture of `[height, width]` pixels. The matrix has a row for each, from the top left, with
    /// its red, green and blue from 0 to 1.
    pub fn picture(pixels: &Matrix<'_>, [height, width]: [usize; 2]) -> Result<Self> {
        let (rows, columns) = (pixels.rows(), pixels.columns());
        if height.checked_mul(width) != Some(rows) || columns != 3 {
            return Err(Error::usage(format!(
                "{rows} rows of {columns} numbers are not the red, green and blue of {height} by {width} pixels"
            )));
        }
        if !(1..=MOST_PIXELS).contains(&rows) {
            return Err(Error::usage(format!("a picture has 1 to {} pixels, not {}", count(MOST_PIXELS), count(rows))));
        }
        let levels: Vec<u8> = pixels.view().into_vec().iter().map(|share| (255.0 * share).round() as u8).collect();
        let side = (280.0 / height.max(width) as f64).floor().max(1.0);
        let mut tiles = BTreeMap::<[u8; 3], Vec<_>>::new();
        for (at, &rgb) in levels.as_chunks().0.iter().enumerate() {
            let [x, y] = [at % width, at / width].map(|place| place as f64 * side);
            tiles.entry(rgb).or_default().push(rectangle([x, y], [x + side, y + side]));
        }
        let tile = |(rgb, rings)| Mark::Area { rings, ink: Ink { class: None, rgb }, opacity: 1.0, edge: Edge::Crisp };
        Ok(Self(Scene {
            size: [width as f64 * side, height as f64 * side],
            description: format!("A picture of {height} by {width} pixels"),
            marks: tiles.into_iter().map(tile).collect(),
        }))
    }
}
