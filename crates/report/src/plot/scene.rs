//! What every drawing is reduced to: a few kinds of mark, in pixels from the top left.

use unicode_width::UnicodeWidthChar;

use super::Marker;
use super::ink::Ink;
use crate::text::shortened;

pub const FONT_SIZE: f64 = 12.5;
pub const LINE_HEIGHT: f64 = 19.0;
/// The width of a digit or an ordinary letter in a broad font, since the reader's is not known.
pub const LETTER: f64 = 8.0;
/// The lengths of a dash and of the gap after it.
pub const DASHES: [f32; 2] = [4.0, 5.0];

pub type Point = [f64; 2];

/// Marks on paper, each over the earlier ones.
#[derive(Clone, Debug)]
pub struct Scene {
    pub size: [f64; 2],
    pub description: String,
    pub marks: Vec<Mark>,
}

#[derive(Clone, Debug)]
pub enum Mark {
    /// What lies inside an odd number of the rings.
    Area {
        rings: Vec<Vec<Point>>,
        ink: Ink,
        opacity: f64,
        edge: Edge,
    },
    Stroke {
        lines: Vec<Vec<Point>>,
        ink: Ink,
        width: f64,
        dashed: bool,
    },
    /// Each is painted apart, so that they darken where they overlap.
    Dots {
        centres: Vec<Point>,
        ink: Ink,
        opacity: f64,
        radius: f64,
        marker: Marker,
    },
    Rings {
        centres: Vec<Point>,
        ink: Ink,
        radius: f64,
        width: f64,
    },
    /// Printable text, whose baseline runs through `at`.
    Text {
        at: Point,
        text: String,
        ink: Ink,
        size: f64,
        anchor: Anchor,
    },
    Moved {
        by: Point,
        marks: Vec<Mark>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Edge {
    Smooth,
    /// On whole pixels, so that no seam shows between tiles.
    Crisp,
    Lined(Ink, f64),
}

#[derive(Clone, Copy, Debug)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

impl Mark {
    pub fn label(at: Point, text: impl Into<String>, anchor: Anchor) -> Self {
        Self::Text { at, text: text.into(), ink: Ink::LABEL, size: FONT_SIZE, anchor }
    }

    pub fn lines(lines: Vec<Vec<Point>>, ink: Ink, width: f64) -> Self {
        Self::Stroke { lines, ink, width, dashed: false }
    }

    pub fn solid(ring: Vec<Point>, ink: Ink, edge: Edge) -> Self {
        Self::Area { rings: vec![ring], ink, opacity: 1.0, edge }
    }

    pub fn is_blank(&self) -> bool {
        match self {
            Self::Area { rings: lines, .. } | Self::Stroke { lines, .. } => lines.iter().all(|line| line.len() < 2),
            Self::Dots { centres, .. } | Self::Rings { centres, .. } => centres.is_empty(),
            Self::Text { text, .. } => text.is_empty(),
            Self::Moved { marks, .. } => marks.is_empty(),
        }
    }
}

impl Marker {
    /// Its corners, around about the area of a circle of this radius; none if it is that circle.
    pub(super) fn corners(self, [x, y]: Point, radius: f64) -> Option<Vec<Point>> {
        let unit: &[Point] = match self {
            Self::Circle => return None,
            Self::Triangle => &[[0.0, -1.45], [1.3, 0.85], [-1.3, 0.85]],
            Self::Square => &[[-0.9, -0.9], [0.9, -0.9], [0.9, 0.9], [-0.9, 0.9]],
            Self::Diamond => &[[0.0, -1.3], [1.2, 0.0], [0.0, 1.3], [-1.2, 0.0]],
        };
        Some(unit.iter().map(|[across, down]| [x + radius * across, y + radius * down]).collect())
    }
}

pub fn rectangle([left, top]: Point, [right, bottom]: Point) -> Vec<Point> {
    vec![[left, top], [right, top], [right, bottom], [left, bottom]]
}

/// The room that text needs at [`FONT_SIZE`].
pub fn text_width(text: &str) -> f64 {
    let letters = |c: char| match c {
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '…' => 1.7,
        'i' | 'j' | 'l' | 'f' | 'r' | 't' | ' ' | '.' | ',' | '-' | '(' | ')' => 0.65,
        _ if c.is_uppercase() => 1.25,
        _ => c.width().unwrap_or(0) as f64,
    };
    text.chars().map(letters).sum::<f64>() * LETTER
}

/// Printable text, shortened to fit a width.
pub fn fitted(text: &str, width: f64) -> String {
    let longest = (1.5 * width / LETTER) as usize;
    (1..=longest).rev().map(|limit| shortened(text, limit)).find(|text| text_width(text) <= width).unwrap_or_default()
}
