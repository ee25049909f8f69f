//! The likeliest text of a line, given each frame's probabilities.
//!
//! Taking each frame's best class would double or drop a character whose place is in doubt. A beam search adds up all
//! the ways in which a text can be spread over the frames.

use crate::alphabet::{self, BLANK, CLASSES};

const BEAM: usize = 8;
/// The most characters that are tried in one frame.
const CHOICES: usize = 4;
const NEGLIGIBLE: f32 = 0.004;
/// Only narrow characters follow each other within so many frames, so another that is said again so soon is the same.
const LEAST_STEP: f32 = 2.3;
const NARROW: &str = "!'.1:Ifijlt|";

/// One character of the text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Said {
    pub character: char,
    /// The middle of the frame in which it is likeliest.
    pub frame: f32,
    /// Its share of the probability of all characters in that frame, and less if there may be none.
    pub confidence: f32,
}

/// A text so far, as its last character and the place of the text before that.
#[derive(Clone, Copy)]
struct Prefix {
    before: usize,
    class: usize,
    said: Said,
    /// The probability with which `said` was.
    peak: f32,
}

/// How usual it is that one character follows another. Within a word, digits keep to digits and capitals come first.
fn plausibility(before: char, next: char) -> f32 {
    let is_small = |character: char| character.is_ascii_lowercase();
    match (before.is_ascii_digit(), next.is_ascii_digit()) {
        (true, false) if is_small(next) => 0.3,
        (false, true) if is_small(before) => 0.3,
        (false, false) if is_small(before) && next.is_ascii_uppercase() => 0.3,
        // The network leaves out more characters than it adds, and spaces most of all.
        _ if next == ' ' => 1.5,
        _ => 1.1,
    }
}

pub(crate) fn decode(probabilities: &[f32]) -> Vec<Said> {
    let start = Said { character: ' ', frame: f32::MIN, confidence: 0.0 };
    let mut prefixes = vec![Prefix { before: 0, class: BLANK, said: start, peak: 0.0 }];
    // Each prefix in the beam has the chances of ending in a blank and in its last character.
    let mut beam = vec![(0, [1.0_f32, 0.0])];
    for (frame, chances) in probabilities.chunks(CLASSES).enumerate() {
        let mut next = Vec::from_iter(
            beam.iter().map(|&(prefix, [blank, last])| (prefix, [(blank + last) * chances[BLANK], 0.0])),
        );
        let mut likely =
            Vec::from_iter(chances.iter().copied().enumerate().skip(1).filter(|&(_, chance)| chance > NEGLIGIBLE));
        likely.sort_by(|one, other| other.1.total_cmp(&one.1));
        for &(class, chance) in likely.iter().take(CHOICES) {
            let Some(character) = alphabet::character(class) else { continue };
            let confidence = chance / (1.0 - chances[BLANK]).max(chance) * (2.0 * chance).min(1.0).sqrt();
            let said = Said { character, frame: frame as f32 + 0.5, confidence };
            for (place, &(prefix, [blank, last])) in beam.iter().enumerate() {
                let end = prefixes[prefix];
                let (same, new) = match end.class == class {
                    true if character == ' '
                        || (said.frame - end.said.frame < LEAST_STEP && !NARROW.contains(character)) =>
                    {
                        (blank + last, 0.0)
                    }
                    true => (last, blank),
                    false => (0.0, (blank + last) * plausibility(end.said.character, character)),
                };
                let longer = next.iter().position(|&(other, _)| {
                    other > 0 && (prefixes[other].before, prefixes[other].class) == (prefix, class)
                });
                let longer = longer.unwrap_or_else(|| {
                    prefixes.push(Prefix { before: prefix, class, said, peak: 0.0 });
                    next.push((prefixes.len() - 1, [0.0; 2]));
                    next.len() - 1
                });
                for (place, reach) in [(place, same), (longer, new)] {
                    next[place].1[1] += reach * chance;
                    let prefix = &mut prefixes[next[place].0];
                    if reach * chance > prefix.peak {
                        (prefix.said, prefix.peak) = (said, reach * chance);
                    }
                }
            }
        }
        next.sort_by(|(_, one), (_, other)| (other[0] + other[1]).total_cmp(&(one[0] + one[1])));
        let best = (next[0].1[0] + next[0].1[1]).max(f32::MIN_POSITIVE);
        let scaled = next.iter().take(BEAM).map(|&(prefix, ends)| (prefix, ends.map(|chance| chance / best)));
        beam = scaled
            .enumerate()
            .filter(|(place, (_, ends))| *place == 0 || ends[0] + ends[1] > 1e-4)
            .map(|(_, entry)| entry)
            .collect();
    }
    let chain = std::iter::successors(Some(beam[0].0), |&prefix| Some(prefixes[prefix].before))
        .take_while(|&prefix| prefix > 0);
    let mut text = Vec::from_iter(chain.map(|prefix| prefixes[prefix].said));
    text.reverse();
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text of frames that each give one character this probability, and the blank the rest.
    fn decoded(frames: &[(char, f32)]) -> String {
        let mut probabilities = vec![0.0; frames.len() * CLASSES];
        for (out, &(character, chance)) in probabilities.chunks_mut(CLASSES).zip(frames) {
            (out[BLANK], out[alphabet::class(character).unwrap()]) = (1.0 - chance, chance);
        }
        decode(&probabilities).iter().map(|said| said.character).collect()
    }

    #[test]
    fn a_character_whose_place_is_in_doubt_is_neither_dropped_nor_doubled() {
        assert_eq!(decoded(&[('a', 0.4), ('a', 0.4), ('a', 0.4), ('b', 0.1)]), "a");
        assert_eq!(decoded(&[('w', 0.7), ('w', 0.4), ('w', 0.7)]), "w");
        assert_eq!(decoded(&[('l', 0.9), ('l', 0.0), ('l', 0.9), ('o', 0.9)]), "llo");
        assert_eq!(decoded(&[]), "");
    }
}
