//! Numbers for terms.

use foldhash::HashMap;

/// Different terms, numbered in the order of their first appearance.
#[derive(Clone, Debug, Default)]
pub(super) struct Lexicon {
    /// Most terms are short, and lie in the table itself, where they compare as two integers.
    short: HashMap<[u64; 2], u32>,
    long: HashMap<Box<str>, u32>,
    text: String,
    ends: Vec<usize>,
}

/// A term of 1 to 15 bytes as two integers that no other term has.
#[inline]
fn packed(term: &[u8]) -> Option<[u64; 2]> {
    let (first, rest) = match term.len() {
        1..4 => (u32::from_le_bytes([term[0], term[term.len() / 2], term[term.len() - 1], 0]).into(), 0),
        4..9 => {
            let [start, end] = [term.first_chunk()?, term.last_chunk()?].map(|four| u32::from_le_bytes(*four));
            (u64::from(start) << 32 | u64::from(end), 0)
        }
        9..16 => (u64::from_le_bytes(*term.first_chunk()?), u64::from_le_bytes(*term.last_chunk()?) >> 8),
        _ => return None,
    };
    Some([first, rest | (term.len() as u64) << 56])
}

impl Lexicon {
    pub fn of(terms: &[String]) -> Self {
        let mut lexicon = Self::default();
        for term in terms {
            lexicon.number(term);
        }
        lexicon
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline(always)]
    pub fn find(&self, term: &str) -> Option<u32> {
        packed(term.as_bytes()).map_or_else(|| self.long.get(term), |key| self.short.get(&key)).copied()
    }

    /// The term's number; the next free one if it is new.
    #[inline]
    pub fn number(&mut self, term: &str) -> u32 {
        self.find(term).unwrap_or_else(|| self.add(term))
    }

    fn add(&mut self, term: &str) -> u32 {
        let number = self.len() as u32;
        match packed(term.as_bytes()) {
            Some(key) => self.short.insert(key, number),
            None => self.long.insert(term.into(), number),
        };
        self.text.push_str(term);
        self.ends.push(self.text.len());
        number
    }

    /// The terms by rising number.
    pub fn terms(&self) -> impl Iterator<Item = &str> {
        [&0].into_iter().chain(&self.ends).zip(&self.ends).map(|(&start, &end)| &self.text[start..end])
    }
}
