//! A board of squares, each with a value and a sign.

use schuss_core::summary::{count, figure};
use schuss_core::{Error, Result};

use super::ink::Ink;
use super::scene::{Anchor, Edge, Mark, Scene, fitted, rectangle, text_width};
use super::{Colour, Figure};

const MOST_TILES: usize = 2500;

impl Figure {
    /// Squares in rows of `columns`. Each shows its value above its sign, and is blue if that is positive,
    /// orange if it is negative, and deeper the farther from zero. `None` is a grey square.
    pub fn tiles(tiles: &[Option<(f64, &str)>], columns: usize) -> Result<Self> {
        if !(1..=MOST_TILES).contains(&tiles.len()) || !tiles.len().is_multiple_of(columns) {
            let [given, most] = [tiles.len(), MOST_TILES].map(count);
            return Err(Error::usage(format!(
                "a board has 1 to {most} squares in whole rows, not {given} in rows of {columns}"
            )));
        }
        let values = tiles.iter().flatten().map(|tile| tile.0);
        let farthest = values.fold(f64::MIN_POSITIVE, |farthest, value| farthest.max(value.abs()));
        let widths = tiles.iter().flatten().map(|(value, sign)| text_width(&figure(*value)).max(text_width(sign)));
        let side = (widths.fold(48.0, f64::max).min(96.0) + 8.0).ceil();
        let mut marks = Vec::new();
        for (at, tile) in tiles.iter().enumerate() {
            let [x, y] = [at % columns, at / columns].map(|place| 1.0 + place as f64 * side);
            let ink = tile.map_or(Colour::Grey.ink(), |(value, _)| {
                let colour = if value < 0.0 { Colour::Orange } else { Colour::Blue };
                Ink::PAPER.towards(colour.ink(), 0.55 * value.abs() / farthest)
            });
            marks.push(Mark::solid(rectangle([x, y], [x + side, y + side]), ink, Edge::Lined(Colour::Grey.ink(), 1.0)));
            let Some((value, sign)) = tile else { continue };
            let sign_size = if sign.chars().count() == 1 { 20.0 } else { 12.5 };
            for (text, down, size) in [(figure(*value).as_str(), -6.0, 12.5), (sign, 17.0, sign_size)] {
                let (at, text) = ([x + side / 2.0, y + side / 2.0 + down], fitted(text, side - 4.0));
                marks.push(Mark::Text { at, text, ink: Colour::Black.ink(), size, anchor: Anchor::Middle });
            }
        }
        let rows = tiles.len() / columns;
        let size = [columns, rows].map(|squares| 2.0 + squares as f64 * side);
        Ok(Self(Scene { size, description: format!("The values of {rows} by {columns} squares"), marks }))
    }
}
