//! From a text to its terms.

use std::ops::RangeInclusive;

use schuss_core::Choice;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::email::email_words;
use super::lexicon::Lexicon;
use super::porter::cut_to_stem;

/// What ends each token of a text whose unit is [`Unit::Given`]. Unicode keeps it free for such use.
pub const TOKEN_END: char = '\u{ffff}';

/// What n-grams are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Unit {
    /// Runs of two or more letters, digits and underscores.
    Words,
    /// Characters. Two or more spaces in a row count as one.
    Characters,
    /// The characters of each piece between spaces, with a space before and after it.
    CharactersOfWords,
    /// The [words of an e-mail](super::email_words), without its headers.
    Email,
    /// The [words of an e-mail](super::email_words), with those of its headers.
    EmailWithHeaders,
    /// Tokens of the caller's own making, each followed by [`TOKEN_END`].
    Given,
}

/// The rules that give a text's terms.
#[derive(Clone, Debug)]
pub(super) struct Tokeniser {
    pub unit: Unit,
    pub lengths: RangeInclusive<usize>,
    pub lowercase: bool,
    pub stem: bool,
    pub stop_words: Lexicon,
}

/// Room that lasts from text to text.
#[derive(Default)]
pub(super) struct Room {
    lower: String,
    marks: Vec<u64>,
    grams: Grams,
    word: String,
}

/// Some units, one after another, and where each begins.
#[derive(Default)]
struct Grams {
    text: String,
    starts: Vec<usize>,
}

impl Grams {
    fn push(&mut self, letter: char) {
        self.starts.push(self.text.len());
        self.text.push(letter);
    }

    /// Visits every run of so many units, without its last `trimmed` bytes, and forgets the units.
    fn drain(&mut self, lengths: RangeInclusive<usize>, trimmed: usize, visit: &mut impl FnMut(&str)) {
        self.starts.push(self.text.len());
        for length in lengths.take_while(|&length| length < self.starts.len()) {
            self.starts.windows(length + 1).for_each(|run| visit(&self.text[run[0]..run[length] - trimmed]));
        }
        self.text.clear();
        self.starts.clear();
    }
}

impl Tokeniser {
    /// Calls `visit` with each term of `text`, as often as it occurs.
    pub fn each_term(&self, text: &str, room: &mut Room, mut visit: impl FnMut(&str)) {
        let Room { lower, marks, grams, word } = room;
        let text = if self.lowercase { lowered(text, lower) } else { text };
        let (shortest, longest) = (*self.lengths.start(), *self.lengths.end());
        let mut take_word = |token: &str| {
            if self.stop_words.len() > 0 && self.stop_words.find(token).is_some() {
                return;
            }
            if self.stem {
                token.clone_into(word);
                cut_to_stem(word);
            }
            let stemmed: &str = if self.stem { word } else { token };
            if longest == 1 {
                return visit(stemmed);
            }
            grams.starts.push(grams.text.len());
            grams.text.extend([stemmed, " "]);
        };
        match self.unit {
            Unit::Words => each_word(text, marks, take_word),
            Unit::Given => text.split_terminator(TOKEN_END).for_each(take_word),
            Unit::Email | Unit::EmailWithHeaders => {
                email_words(text, self.unit == Unit::EmailWithHeaders).iter().for_each(|word| take_word(word));
            }
            Unit::Characters => {
                let mut letters = text.chars().peekable();
                while let Some(mut letter) = letters.next() {
                    while is_space(letter) && letters.next_if(|&next| is_space(next)).is_some() {
                        letter = ' ';
                    }
                    grams.push(letter);
                }
                return grams.drain(self.lengths.clone(), 0, &mut visit);
            }
            Unit::CharactersOfWords => {
                for piece in text.split(is_space).filter(|piece| !piece.is_empty()) {
                    [' '].into_iter().chain(piece.chars()).chain([' ']).for_each(|letter| grams.push(letter));
                    // A piece that is too short for any n-gram counts whole.
                    grams.drain(shortest.min(grams.starts.len())..=longest, 0, &mut visit);
                }
                return;
            }
        }
        grams.drain(self.lengths.clone(), 1, &mut visit);
    }
}

fn lowered<'a>(text: &str, room: &'a mut String) -> &'a str {
    if text.is_ascii() {
        text.clone_into(room);
        room.make_ascii_lowercase();
    } else {
        *room = text.to_lowercase();
    }
    room
}

/// White space, with ASCII's four separators of fields and records.
fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\x1c'..='\x1f').contains(&letter)
}

/// Calls `visit` with each run of two or more letters, digits and underscores.
///
/// A bit marks each byte of a word, and words lie between the bits' changes. So there is a branch
/// for each word, not for each byte.
#[inline]
fn each_word<'a>(text: &'a str, marks: &mut Vec<u64>, mut visit: impl FnMut(&'a str)) {
    let (blocks, rest) = text.as_bytes().as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    marks.clear();
    marks.extend(blocks.iter().chain([&last]).map(ascii_word_bits));
    if !text.is_ascii() {
        for (at, letter) in text.char_indices().filter(|(_, letter)| !letter.is_ascii()) {
            if matches!(letter.general_category_group(), GeneralCategoryGroup::Letter | GeneralCategoryGroup::Number) {
                (at..at + letter.len_utf8()).for_each(|byte| marks[byte / 64] |= 1 << (byte % 64));
            }
        }
    }
    let (mut carry, mut start) = (0, None);
    for (block, &bits) in marks.iter().enumerate() {
        let mut changes = bits ^ (bits << 1 | carry);
        carry = bits >> 63;
        while changes != 0 {
            let at = 64 * block + changes.trailing_zeros() as usize;
            changes &= changes - 1;
            match start.take() {
                None => start = Some(at),
                Some(start) => {
                    let word = &text[start..at];
                    if word.len() > 4 || word.chars().nth(1).is_some() {
                        visit(word);
                    }
                }
            }
        }
    }
}

#[inline]
fn ascii_word_bits(block: &[u8; 64]) -> u64 {
    let mut flags = [0_u8; 64];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_'));
    }
    // The product gathers the lowest bit of each of eight bytes in its top byte.
    let gathered = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |bits, eight| bits << 8 | gathered(eight))
}
