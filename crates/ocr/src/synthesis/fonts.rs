//! A folder of fonts, drawn once at two sizes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ab_glyph::{Font as _, FontRef, PxScale};
use schuss_core::{Error, Result, Rng, Run};

use super::Dice;
use crate::alphabet::{self, ALPHABET};

/// The heights of the capitals at which glyphs are kept.
pub(super) const SIZES: [usize; 2] = [16, 32];

/// One character at one size.
#[derive(Clone, Debug, Default)]
pub(super) struct Glyph {
    pub advance: f32,
    /// From the pen, on the baseline, to the top left of the ink.
    pub offset: [i32; 2],
    pub width: usize,
    pub ink: Vec<u8>,
}

impl Glyph {
    fn height(&self) -> usize {
        self.ink.len() / self.width.max(1)
    }

    /// The pixels of ink in the row at this share of its height.
    fn ink_across(&self, share: f32) -> f32 {
        let row = &self.ink[(self.height() as f32 * share) as usize * self.width..][..self.width];
        row.iter().map(|&ink| f32::from(ink) / 255.0).sum()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Font {
    /// For each size, the glyph of each character of the alphabet that the font has.
    glyphs: [Vec<Option<Glyph>>; 2],
    /// The thickness of an upright stroke, and the advance of a digit, as shares of the capitals' height.
    pub stem: f32,
    pub pitch: f32,
    /// Its small letters are capitals too.
    pub capitals_only: bool,
    slanted: bool,
    serifs: bool,
    monospaced: bool,
}

impl Font {
    /// `None` unless it is a font with Latin letters and digits, thick enough to read when small.
    fn draw(bytes: &[u8]) -> Option<Self> {
        let font = FontRef::try_from_slice(bytes).ok()?;
        let capitals = font.outline(font.glyph_id('H'))?.bounds.height().abs();
        let glyph = |character: char, size: usize| {
            let (id, unit) = (Some(font.glyph_id(character)).filter(|id| id.0 != 0)?, size as f32 / capitals);
            let mut glyph = Glyph { advance: font.h_advance_unscaled(id) * unit, ..Glyph::default() };
            if character != ' ' {
                let outline = font.outline_glyph(id.with_scale(PxScale::from(unit * font.height_unscaled())))?;
                let bounds = Some(outline.px_bounds())
                    .filter(|bounds| bounds.width().max(bounds.height()) < 4.0 * size as f32)?;
                (glyph.offset, glyph.width) = ([bounds.min.x as i32, bounds.min.y as i32], bounds.width() as usize);
                glyph.ink = vec![0; glyph.width * bounds.height() as usize];
                outline.draw(|x, y, ink| glyph.ink[y as usize * glyph.width + x as usize] = (ink * 255.0) as u8);
            }
            ((character == ' ' || !glyph.ink.is_empty()) && (0.0..4.0 * size as f32).contains(&glyph.advance))
                .then_some(glyph)
        };
        let glyphs = SIZES.map(|size| ALPHABET.chars().map(|character| glyph(character, size)).collect::<Vec<_>>());
        let needed = |character: char| character == ' ' || character.is_ascii_alphanumeric();
        if glyphs
            .iter()
            .any(|glyphs| ALPHABET.chars().zip(glyphs).any(|(character, glyph)| needed(character) && glyph.is_none()))
        {
            return None;
        }
        let large = |character| glyphs[1][alphabet::class(character)? - 1].as_ref();
        let (h, size) = (large('H')?, SIZES[1] as f32);
        let drawn = Self {
            stem: h.ink_across(0.75) / 2.0 / size,
            pitch: large('0')?.advance / size,
            capitals_only: large('p')?.offset[1] + (large('p')?.height() as i32) < 3,
            slanted: font.italic_angle().abs() > 3.0,
            serifs: h.ink_across(0.97) > 1.5 * h.ink_across(0.75),
            monospaced: (large('i')?.advance - large('M')?.advance).abs() < 1.0,
            glyphs,
        };
        (drawn.stem >= 0.05 && drawn.pitch >= 0.3).then_some(drawn)
    }

    pub fn glyph(&self, character: char, size: usize) -> Option<&Glyph> {
        self.glyphs[usize::from(size == SIZES[1])][alphabet::class(character)? - 1].as_ref()
    }
}

/// What text is printed for, which decides the fonts that are likely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Page,
    /// The output of a small printer: mostly of one pitch.
    Slip,
    /// Signs, labels and number plates: mostly sturdy, without serifs.
    Sign,
}

/// The fonts in which text is drawn.
#[derive(Clone, Debug)]
pub struct Fonts {
    fonts: Vec<Font>,
    /// For each purpose, the running total of the fonts' chances.
    chances: [Vec<f32>; 3],
}

impl Fonts {
    /// The TrueType and OpenType fonts in a folder and below it that have Latin letters and digits.
    pub fn open(folder: &Path, run: &Run) -> Result<Self> {
        let mut paths: Vec<PathBuf> = Vec::new();
        for entry in walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            let path = match entry {
                Ok(entry) => entry.into_path(),
                Err(cause) if cause.depth() == 0 => {
                    return Err(Error::file(
                        "read",
                        folder,
                        &cause.into_io_error().unwrap_or(std::io::ErrorKind::Other.into()),
                    ));
                }
                Err(_broken_link) => continue,
            };
            if path
                .extension()
                .is_some_and(|ending| ["ttf", "otf", "ttc"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
            {
                paths.push(path);
            }
        }
        let drawn = run.try_map(&paths, |path| {
            let bytes = std::fs::read(path).map_err(|cause| Error::file("read", path, &cause))?;
            Ok(Font::draw(&bytes).map(|font| (path.parent(), font)))
        })?;
        let (families, fonts): (Vec<_>, Vec<_>) = drawn.into_iter().flatten().unzip();
        if fonts.is_empty() {
            return Err(Error::data(format!("{} holds no font with Latin letters and digits", folder.display()))
                .with_help("name a folder of .ttf or .otf files, such as /usr/share/fonts"));
        }
        let mut sizes = HashMap::new();
        families.iter().for_each(|family| *sizes.entry(family).or_insert(0.0_f32) += 1.0);
        let chances = [Purpose::Page, Purpose::Slip, Purpose::Sign].map(|purpose| {
            // Fonts in one subfolder are alike, so each of many counts for less.
            let chances =
                fonts.iter().zip(&families).map(|(font, family)| liking(font, purpose) * sizes[family].powf(-0.6));
            chances.scan(0.0, |total, chance| Some(*total + chance).inspect(|next| *total = *next)).collect()
        });
        Ok(Self { fonts, chances })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.fonts.len()
    }

    pub(super) fn pick(&self, purpose: Purpose, rng: &mut Rng) -> &Font {
        let chances = &self.chances[purpose as usize];
        let drawn = rng.between(0.0, chances[chances.len() - 1]);
        &self.fonts[chances.partition_point(|&total| total < drawn).min(chances.len() - 1)]
    }
}

fn liking(font: &Font, purpose: Purpose) -> f32 {
    let unless = |unusual: bool, share: f32| if unusual { share } else { 1.0 };
    match purpose {
        Purpose::Page => unless(font.slanted, 0.3) * unless(font.monospaced, 0.4) * unless(!font.serifs, 0.5),
        Purpose::Slip => unless(font.slanted, 0.03) * unless(!font.monospaced, 0.15) * unless(font.stem > 0.2, 0.4),
        Purpose::Sign => unless(font.slanted, 0.03) * unless(font.serifs, 0.1) * unless(font.stem < 0.11, 0.2),
    }
}
