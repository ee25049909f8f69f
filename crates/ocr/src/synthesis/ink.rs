//! A line of text set in a font, with a printer's faults.

use schuss_core::Rng;
use schuss_vision::Plane;

use super::Dice;
use super::fonts::{Font, Fonts, Purpose, SIZES};

/// How ink gets on the ground.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Print {
    Solid,
    /// In squares, so many to the height of a capital.
    Squares(f32),
    /// In separate dots, likewise.
    Dots(f32),
}

/// How a piece of text looks. Lengths are shares of the capitals' height.
#[derive(Clone, Copy, Debug)]
pub(super) struct Style<'a> {
    font: &'a Font,
    pub stretch: f32,
    tracking: f32,
    space: f32,
    /// What is added to the thickness of strokes.
    weight: f32,
    print: Print,
    /// How much of the ink is missing, from 0 to 1.
    wear: f32,
}

impl<'a> Style<'a> {
    /// The font as its designer made it.
    pub fn plain(font: &'a Font) -> Self {
        Self { font, stretch: 1.0, tracking: 0.0, space: 1.0, weight: 0.0, print: Print::Solid, wear: 0.0 }
    }

    pub fn pick(fonts: &'a Fonts, purpose: Purpose, rng: &mut Rng) -> Self {
        let font = fonts.pick(purpose, rng);
        let mut style = Self { space: rng.between(0.85, 1.35), ..Self::plain(font) };
        let pitch = match purpose {
            Purpose::Page => font.pitch * rng.ratio(0.8, 1.2),
            Purpose::Slip if rng.chance(0.05) => rng.ratio(0.9, 1.4),
            Purpose::Slip => rng.ratio(0.46, 0.95),
            Purpose::Sign => rng.ratio(0.42, 0.85),
        };
        style.stretch = (pitch / font.pitch).clamp(0.5, 2.0);
        style.tracking =
            if rng.chance(if purpose == Purpose::Page { 0.7 } else { 0.35 }) { 0.0 } else { rng.between(-0.04, 0.16) };
        if rng.chance(0.4) {
            style.weight = rng.between(-0.3 * (font.stem - 0.07).max(0.0), 0.09).min(0.25 - font.stem).max(-0.05);
        }
        match purpose {
            Purpose::Sign => {
                (style.weight, style.space) =
                    (rng.between(0.12, 0.21).max(font.stem - 0.04) - font.stem, rng.between(1.0, 1.5))
            }
            Purpose::Slip if rng.chance(0.15) => {
                (style.print, style.weight) = (Print::Dots(rng.between(6.5, 10.0)), (0.15 - font.stem).max(0.0))
            }
            Purpose::Slip if rng.chance(0.3) => {
                (style.print, style.weight) =
                    (Print::Squares(rng.count(9, 16) as f32), style.weight.max(0.115 - font.stem));
            }
            _ => {}
        }
        if rng.chance(if purpose == Purpose::Slip { 0.45 } else { 0.1 }) {
            style.wear = rng.between(0.2, 1.0);
        }
        style
    }
}

/// A level line of ink, twice as high as its capitals, which are in the middle.
#[derive(Clone, Debug)]
pub(super) struct Ink {
    pub cover: Plane,
    pub text: String,
    /// Where the first character starts in `cover`, as a share of the capitals' height.
    pub margin: f32,
    /// Where each character's ink starts and ends, from there and in the same unit. A space has its gap.
    pub extents: Vec<[f32; 2]>,
    pub stretch: f32,
}

impl Ink {
    /// Sets what the font has of `text`, finely enough for capitals of `height` pixels; `None` if that is nothing.
    pub fn set(text: &str, style: &Style<'_>, height: f32, rng: &mut Rng) -> Option<Self> {
        let needs_detail = style.print != Print::Solid && height > 11.0;
        let size = SIZES[usize::from(height > 17.0 || needs_detail)];
        let text = if style.font.capitals_only { text.to_uppercase() } else { text.to_owned() };
        let text: String = text.chars().filter(|&character| style.font.glyph(character, size).is_some()).collect();
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let (mut cover, spans) = lay_out(&text, style, size, rng)?;

        let unit = size as f32;
        if style.weight.abs() > 0.012 {
            // A blurred edge is a ramp, so a threshold away from a half moves it.
            let deviation = (0.5 * style.weight.abs() * unit).max(0.6);
            let threshold = 0.5 - 0.16 * style.weight * unit / deviation;
            cover = cover.blurred([deviation; 2]);
            let steepness = (2.2 * deviation).max(0.5 / threshold);
            cover.values_mut().iter_mut().for_each(|ink| *ink = (0.5 + (*ink - threshold) * steepness).clamp(0.0, 1.0));
        }
        if needs_detail {
            cover = printed(&cover, style.print, unit, rng);
        }
        if style.wear > 0.0 {
            wear_away(&mut cover, style.wear, unit, rng);
        }
        if height < 0.5 * unit {
            cover = cover.halved();
        }
        let first = spans[0][0];
        let extents = spans.iter().map(|span| span.map(|at| (at - first) / unit)).collect();
        Some(Self { cover, text, margin: first / unit, extents, stretch: style.stretch })
    }

    /// Its length once stretched, as a share of the capitals' height.
    pub fn length(&self) -> f32 {
        self.extents.iter().map(|extent| extent[1]).fold(0.0, f32::max) * self.stretch
    }
}

/// The glyphs side by side, and the columns of each.
fn lay_out(text: &str, style: &Style<'_>, size: usize, rng: &mut Rng) -> Option<(Plane, Vec<[f32; 2]>)> {
    let unit = size as f32;
    let (mut pen, mut placed) = (0.5 * unit, Vec::new());
    for character in text.chars() {
        let glyph = style.font.glyph(character, size)?;
        placed.push((glyph, (pen.round() as i32 + glyph.offset[0]).max(0) as usize));
        pen += style.tracking * unit + glyph.advance;
        if character == ' ' {
            let wider = if style.space != 1.0 && rng.chance(0.1) { rng.between(0.0, 0.8) * unit } else { 0.0 };
            pen += (glyph.advance * style.space).max(0.3 * unit) - glyph.advance
                + (style.tracking + style.weight).max(0.0) * unit
                + wider;
        }
    }
    let width = placed.iter().map(|(glyph, left)| left + glyph.width).max()? + size / 4;
    let mut cover = Plane::filled(width, 2 * size, 0.0);
    for (glyph, left) in placed.iter().filter(|(glyph, _)| glyph.width > 0) {
        for (row, ink) in (3 * size as i32 / 2 + glyph.offset[1]..).zip(glyph.ink.chunks(glyph.width)) {
            if (0..2 * size as i32).contains(&row) {
                let under = &mut cover.row_mut(row as usize)[*left..];
                under.iter_mut().zip(ink).for_each(|(under, &ink)| *under = under.max(f32::from(ink) * (1.0 / 255.0)));
            }
        }
    }
    let mut spans: Vec<_> = placed.iter().map(|(glyph, left)| [*left as f32, (left + glyph.width) as f32]).collect();
    for space in (0..spans.len()).filter(|&at| placed[at].0.width == 0) {
        spans[space] = [spans[space - 1][1], spans[space + 1][0].max(spans[space - 1][1])];
    }
    Some((cover, spans))
}

fn printed(cover: &Plane, print: Print, unit: f32, rng: &mut Rng) -> Plane {
    let (Print::Squares(count) | Print::Dots(count)) = print else { return cover.clone() };
    let pitches = [unit / count * rng.between(0.7, 1.1), unit / count];
    // The grid's rows begin at the top of the capitals.
    let [across, down] = [(cover.width(), pitches[0]), (cover.height(), pitches[1])]
        .map(|(len, pitch)| -> Vec<f32> { (0..len).map(|at| (at as f32 + 0.5 - 0.5 * unit) / pitch).collect() });
    let mut printed = cover.clone();
    if let Print::Dots(_) = print {
        let bumps = |cells: &[f32], depth: f32| -> Vec<f32> {
            cells
                .iter()
                .map(|cell| (1.35 - depth * (2.0 * (cell - cell.floor()) - 1.0).abs()).clamp(0.0, 1.0))
                .collect()
        };
        let (across, down) = (bumps(&across, rng.between(0.0, 1.4)), bumps(&down, rng.between(0.9, 1.6)));
        printed.change(|x, y, ink| ink * across[x as usize] * down[y as usize]);
    } else {
        let centres = |cells: &[f32], pitch: f32| -> Vec<usize> {
            cells
                .iter()
                .map(|cell| (((cell.floor() + 0.5) * pitch + 0.5 * unit) as usize).min(cells.len() - 1))
                .collect()
        };
        let (across, down) = (centres(&across, pitches[0]), centres(&down, pitches[1]));
        printed.change(|x, y, _| f32::from(cover.row(down[y as usize])[across[x as usize]] > 0.4));
    }
    printed
}

/// Takes ink away in specks, and in the upright streaks of a worn print head.
fn wear_away(cover: &mut Plane, wear: f32, unit: f32, rng: &mut Rng) {
    let grain = unit * rng.ratio(0.06, 0.4);
    let cells = |len: usize| (len as f32 / grain) as usize + 2;
    let specks =
        Plane::from_fn(cells(cover.width()), cells(cover.height()), |_, _| 1.0 - 0.3 * wear + rng.about(0.42 * wear));
    let (mut kept, streaky) = (vec![1.0; cover.width()], rng.chance(0.4));
    for _ in 0..if streaky { (wear * cover.width() as f32 / unit) as usize } else { 0 } {
        let (at, left) = (rng.below(kept.len()), rng.between(0.0, 0.6));
        kept[at..].iter_mut().take((unit * rng.between(0.04, 0.11)).ceil() as usize).for_each(|kept| *kept = left);
    }
    cover.change(|x, y, ink| {
        if ink > 0.0 { ink * kept[x as usize] * specks.sample(x / grain, y / grain).clamp(0.1, 1.0) } else { 0.0 }
    });
}
