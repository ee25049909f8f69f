//! From lines of characters to the words of a picture.

use schuss_vision::{Image, Plane};
use serde::Serialize;

use crate::{Character, Line, order};

/// What the probability of a long line, times the mean of its characters', must be above.
pub(crate) const LEAST_CERTAINTY: f32 = 0.64;
/// Noise can look like a character or two up to about this height.
const SPECK_HEIGHT: f32 = 14.0;

/// A line with the characters that were read in it.
#[derive(Clone, Debug, PartialEq)]
pub struct ReadLine {
    /// Where it lies.
    pub line: Line,
    /// The detector's probability that it is text.
    pub chance: f32,
    /// Its characters and spaces.
    pub characters: Vec<Character>,
}

impl ReadLine {
    fn marks(&self) -> impl Iterator<Item = &Character> + Clone {
        self.characters.iter().filter(|mark| mark.character != ' ')
    }

    /// How much speaks for it: many characters, each read with confidence.
    pub(crate) fn evidence(&self) -> f32 {
        self.marks().map(|mark| 1.0 + 3.0 * mark.confidence.ln()).sum::<f32>() * self.chance
    }

    /// Whether it is text rather than a pattern. A fence or a twig can pass for a few characters, so the shorter
    /// a line is, the surer both networks must be.
    fn is_text(&self) -> bool {
        let (count, letters) =
            (self.marks().count() as f32, self.marks().filter(|mark| mark.character.is_alphanumeric()).count());
        let confidence = self.marks().map(|mark| mark.confidence).sum::<f32>() / count;
        letters > 0 && confidence * self.chance > LEAST_CERTAINTY + 0.22 / count.sqrt()
    }

    /// Whether a point lies among its characters.
    fn covers(&self, point: [f32; 2]) -> bool {
        let [along, below] = self.line.place_of(point);
        let sag = self.line.place_of(self.line.point(along, 0.0))[1];
        let near = |mark: &Character| {
            (mark.extent[0] - 0.15 * self.line.height..mark.extent[1] + 0.15 * self.line.height).contains(&along)
        };
        (below - sag).abs() < 0.6 * self.line.height && self.characters.iter().any(near)
    }

    fn words(&self) -> impl Iterator<Item = &[Character]> {
        self.characters.split(|mark| mark.character == ' ').filter(|word| !word.is_empty())
    }
}

/// A word, with its upright box in pixels from the top left of the image.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Word {
    /// What it says.
    pub text: String,
    /// The left of its box.
    pub x: u32,
    /// The top of its box.
    pub y: u32,
    /// The width of its box.
    pub width: u32,
    /// The height of its box.
    pub height: u32,
    /// The product of its characters' probabilities.
    pub confidence: f64,
    /// The number of its row in reading order, from 0.
    pub row: usize,
}

impl Word {
    fn new(line: &Line, characters: &[Character], row: usize, picture: &Plane) -> Self {
        let text: String = characters.iter().map(|mark| mark.character).collect();
        let extent = [characters[0].extent[0], characters[characters.len() - 1].extent[1]];
        let [x, y, width, height] = box_around(line, extent, &text, picture);
        let confidence: f64 = characters.iter().map(|mark| f64::from(mark.confidence)).product();
        Self { text, x, y, width, height, confidence: (confidence * 1e4).round() / 1e4, row }
    }
}

/// How far the box of this text reaches above and below the middle of its line, in heights of a capital.
pub(crate) fn reach(text: &str) -> [f32; 2] {
    [0.6, if text.contains(['g', 'j', 'p', 'q', 'y', '(', ')']) { 0.8 } else { 0.6 }]
}

/// The left, top, width and height of the upright box round a part of a line, within the picture.
fn box_around(line: &Line, extent: [f32; 2], text: &str, picture: &Plane) -> [u32; 4] {
    let [above, below] = reach(text).map(|share| share * line.height);
    let corners = extent.map(|along| [line.point(along, -above), line.point(along, below)]);
    let [[left, right], [top, bottom]] =
        [(0, picture.width() as u32), (1, picture.height() as u32)].map(|(axis, len)| {
            let ends = corners.as_flattened().iter().map(|corner| corner[axis].round() as u32);
            let first = ends.clone().fold(len - 1, u32::min);
            [first, ends.fold(first + 1, u32::max).min(len)]
        });
    [left, top, right - left, bottom - top]
}

/// The text of one picture.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// Its words in reading order.
    pub words: Vec<Word>,
}

impl Reading {
    /// The last step of the pipeline: drops lines that are no text and words that were found twice, and orders the rest.
    pub fn gather(lines: Vec<ReadLine>, picture: &Plane) -> Self {
        let mut lines: Vec<_> =
            lines.into_iter().filter(ReadLine::is_text).map(|line| (line.evidence(), line)).collect();
        lines.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        let mut kept: Vec<ReadLine> = Vec::new();
        for (_, mut read) in lines {
            let rivals: Vec<_> = kept.iter().filter(|other| are_near(&other.line, &read.line)).collect();
            let is_taken = |mark: &&Character| {
                let point = read.line.point((mark.extent[0] + mark.extent[1]) / 2.0, 0.0);
                rivals.iter().any(|other| other.covers(point))
            };
            let free = read.words().filter(|word| 3 * word.iter().filter(is_taken).count() < word.len());
            let spaced = |word: &[Character]| [word, &[Character { character: ' ', ..word[word.len() - 1] }]].concat();
            read.characters = free.flat_map(spaced).collect();
            if read.is_text() {
                kept.push(read);
            }
        }
        if kept.iter().all(|read| read.marks().count() <= 2 && read.line.height < SPECK_HEIGHT) {
            return Self::default();
        }

        let words: Vec<_> = kept.iter().flat_map(|read| read.words().map(|word| (&read.line, word))).collect();
        let spans = words.iter().map(|&(line, word)| (line, [word[0].extent[0], word[word.len() - 1].extent[1]]));
        let rows = order::rows(spans).into_iter().enumerate();
        let in_order = rows.flat_map(|(row, members)| members.into_iter().map(move |member| (row, member)));
        Self {
            words: in_order.map(|(row, member)| Word::new(words[member].0, words[member].1, row, picture)).collect(),
        }
    }

    /// The words with spaces between them, and a line for each row.
    pub fn text(&self) -> String {
        let joined = |row: &[Word]| row.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        self.words.chunk_by(|one, next| one.row == next.row).map(joined).collect::<Vec<_>>().join("\n")
    }

    /// A copy of the image with a box round each word: blue, or orange where the confidence is below a half.
    pub fn draw_on(&self, image: &Image) -> Image {
        let (mut drawn, width) = (image.clone(), image.width());
        for word in &self.words {
            let colour = if word.confidence < 0.5 { [230, 110, 0] } else { [0, 110, 255] };
            let [x, y, across, down] = [word.x, word.y, word.width, word.height].map(|number| number as usize);
            let thickness = (down.min(across) / 16).max(width / 1200).max(1);
            for row in y.saturating_sub(thickness)..(y + down + thickness).min(image.height()) {
                let columns = x.saturating_sub(thickness)..(x + across + thickness).min(width);
                let outside =
                    columns.filter(|column| !(y..y + down).contains(&row) || !(x..x + across).contains(column));
                outside.for_each(|column| drawn.pixels_mut()[row * width + column] = colour);
            }
        }
        drawn
    }
}

/// A quick test that is true of any two lines that overlap.
fn are_near(one: &Line, other: &Line) -> bool {
    let rows = |line: &Line| {
        let (end, room) = (line.point(line.length, 0.0)[1], 2.0 * line.height + line.sag.abs());
        (line.start[1].min(end) - room, line.start[1].max(end) + room)
    };
    let (one, other) = (rows(one), rows(other));
    one.0 < other.1 && other.0 < one.1
}
