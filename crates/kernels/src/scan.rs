//! Delimiters and numbers in text.

use fearless_simd::{Simd, i32x16, prelude::*, u8x16, u8x64, u16x32, u64x8};

use crate::simd::vectorised;

/// Where any of the four `wanted` bytes stands in `text`, which is shorter than 4 GiB.
pub fn places(text: &[u8], wanted: [u8; 4]) -> Vec<u32> {
    let (blocks, rest) = text.as_chunks::<64>();
    let (mut places, mut count) = (vec![0; text.len() / 6 + 64], 0);
    vectorised!(simd => for (block, start) in blocks.iter().zip((0_u32..).step_by(64)) {
        let bytes = u8x64::from_slice(simd, block);
        let [a, b, c, d] = wanted;
        let mut bits = (bytes.simd_eq(a) | bytes.simd_eq(b) | bytes.simd_eq(c) | bytes.simd_eq(d)).to_bitmask();
        if places.len() < count + 64 {
            places.resize(2 * places.len(), 0);
        }
        let room = &mut places[count..count + 64];
        count += bits.count_ones() as usize;
        // Sixteen are written whether or not there are so many, which is quicker than to guess their number wrongly.
        for sixteen in room.as_chunks_mut::<16>().0 {
            for place in sixteen {
                *place = start + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            if bits == 0 {
                break;
            }
        }
    });
    places.truncate(count);
    let last = rest.iter().zip(64 * blocks.len() as u32..);
    places.extend(last.filter_map(|(byte, place)| wanted.contains(byte).then_some(place)));
    places
}

/// How many bytes [`plain_numbers`] looks at from the start of a piece of text, whatever its length.
pub const WINDOW: usize = 16;

/// How a piece of text is written. Each form of number has a bit of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Form {
    /// As none of the others, or in more than fifteen bytes.
    Other = 0,
    /// `-1230`, with no zero to pad it.
    Integer = 16,
    /// `-12.30` or `.5`
    Point = 1,
    /// `-12,30` or `,5`
    Comma = 2,
    /// `-1.230`, whose point could as well set thousands apart.
    PointBeforeThree = 4,
    /// `-1,230`, whose comma could.
    CommaBeforeThree = 8,
}

/// The correctly rounded value and the form of each piece of `text`, which has no zero bytes. The value of a
/// piece whose form is [`Form::Other`] means nothing.
///
/// # Panics
/// If the text ends within a [`WINDOW`] of a piece's start.
pub fn plain_numbers(text: &[u8], mut pieces: impl ExactSizeIterator<Item = [u32; 2]>) -> (Vec<f64>, Vec<Form>) {
    let count = pieces.len();
    let (mut values, mut forms) = (Vec::with_capacity(count + BATCH), Vec::with_capacity(count + BATCH));
    let mut aligned = [[0; WINDOW]; BATCH];
    vectorised!(simd => for _ in 0..count.div_ceil(BATCH) {
        for (aligned, [start, end]) in aligned.iter_mut().zip(&mut pieces) {
            let window = u8x16::from_slice(simd, &text[start as usize..start as usize + WINDOW]);
            let places = u8x16::from_slice(simd, &TO_THE_RIGHT[WINDOW.min(end.wrapping_sub(start) as usize)]);
            window.swizzle_dyn_precise(places).store_slice(aligned);
        }
        let batch = Batch::of(simd, &aligned);
        values.extend(batch.values());
        forms.extend(batch.forms());
    });
    values.truncate(count);
    forms.truncate(count);
    (values, forms)
}

/// So many pieces go through each step together, so that every step but the first is in vectors.
const BATCH: usize = 32;

/// By its length, the places of a piece's bytes, moved to the right end. A whole window is left blank.
static TO_THE_RIGHT: [[u8; WINDOW]; WINDOW + 1] = {
    let (mut places, mut cell) = ([[0x80; WINDOW]; WINDOW + 1], 0);
    while cell < WINDOW * WINDOW {
        let (length, byte) = (cell / WINDOW, cell % WINDOW);
        if byte < length {
            places[length][WINDOW - length + byte] = byte as u8;
        }
        cell += 1;
    }
    places
};

/// For each piece, a bit for each of its bytes of some sort, of which the highest stands for the last byte.
type Bits = [u16; BATCH];

struct Batch {
    present: Bits,
    digits: Bits,
    zeros: Bits,
    minuses: Bits,
    points: Bits,
    commas: Bits,
    /// The first eight digits of two numbers, then their last eight: the piece with a 0 for its mark, and
    /// with a 1 for its mark and a 0 for all else.
    eights: [[i32; 4]; BATCH],
}

impl Batch {
    #[inline(always)]
    fn of<S: Simd>(simd: S, aligned: &[[u8; WINDOW]; BATCH]) -> Self {
        let (mut bits, mut eights) = ([[0_u64; BATCH / 4]; 6], [[0; 4]; BATCH]);
        let (zero, one) = (u8x64::splat(simd, 0), u8x64::splat(simd, 1));
        for (at, (four, eights)) in aligned.chunks_exact(4).zip(eights.chunks_exact_mut(4)).enumerate() {
            let bytes = u8x64::from_slice(simd, four.as_flattened());
            let (digits, points, commas) = ((bytes - b'0').simd_le(9), bytes.simd_eq(b'.'), bytes.simd_eq(b','));
            let sorts = [!bytes.simd_eq(0), digits, bytes.simd_eq(b'0'), bytes.simd_eq(b'-'), points, commas];
            for sort in 0..6 {
                bits[sort][at] = sorts[sort].to_bitmask();
            }
            let joined = worth(simd, digits.select(bytes - b'0', zero), (points | commas).select(one, zero));
            joined.store_slice(eights.as_flattened_mut());
        }
        let [present, digits, zeros, minuses, points, commas]: [Bits; 6] = bytemuck::cast(bits);
        Self { present, digits, zeros, minuses, points, commas, eights }
    }

    #[inline(always)]
    fn values(&self) -> [f64; BATCH] {
        let mut values = [0.0; BATCH];
        for (at, value) in values.iter_mut().enumerate() {
            let [a, c, b, d] = self.eights[at];
            let (spread, mark) = (f64::from(a) * 1e8 + f64::from(b), f64::from(c) * 1e8 + f64::from(d));
            let power = if mark > 1.0 { mark } else { 1.0 };
            // The mark's 0 made the digits before it worth ten times too much.
            let digits = spread - 9.0 * mark * (spread / (10.0 * power)).round_ties_even();
            // Both operands are exact, so the quotient is rounded correctly.
            *value = digits / if self.minuses[at] == 0 { power } else { -power };
        }
        values
    }

    #[inline(always)]
    fn forms(&self) -> [Form; BATCH] {
        const LAST: u16 = 1 << 15;
        let lowest = |bits: u16| bits & bits.wrapping_neg();
        let mut forms = [Form::Other; BATCH];
        for (at, form) in forms.iter_mut().enumerate() {
            let (digits, marks) = (self.digits[at], self.points[at] | self.commas[at]);
            let body = self.present[at] ^ (self.minuses[at] & lowest(self.present[at]));
            let is_number = (digits | marks == body) & (marks == lowest(marks)) & (digits & LAST != 0);
            let is_unpadded = self.zeros[at] & lowest(body) == 0;
            let is_before_three = (marks == LAST >> 3) & (lowest(body) & 0b111 << 9 != 0) & is_unpadded;
            let [point, comma] = match is_before_three {
                true => [Form::PointBeforeThree, Form::CommaBeforeThree],
                false => [Form::Point, Form::Comma],
            };
            let integer = if is_unpadded | (body == LAST) { Form::Integer } else { Form::Other };
            let fraction = if self.commas[at] == 0 { point } else { comma };
            let number = if marks == 0 { integer } else { fraction };
            *form = if is_number { number } else { Form::Other };
        }
        forms
    }
}

/// For each eight digits, the number that those of `first` make, and that of `second`.
#[inline(always)]
fn worth<S: Simd>(simd: S, first: u8x64<S>, second: u8x64<S>) -> i32x16<S> {
    let mut fours = [i32x16::splat(simd, 0); 2];
    for (fours, digits) in fours.iter_mut().zip([first, second]) {
        let twos = (digits.bitcast::<u16x32<S>>() * (10 << 8 | 1)) >> 8;
        *fours = simd.pairwise_dot_product_i16x32(twos.bitcast(), i32x16::splat(simd, 1 << 16 | 100).bitcast());
    }
    // Each pair of fours moves side by side into one lane, and the two numbers' lanes alternate.
    let [first, second] = [fours[0].bitcast::<u64x8<S>>(), fours[1].bitcast()];
    let pairs = ((first | first >> 16) & 0xffff_ffff) | (second | second >> 16) << 32;
    simd.pairwise_dot_product_i16x32(pairs.bitcast(), i32x16::splat(simd, 1 << 16 | 10_000).bitcast())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    #[test]
    fn places_are_those_of_a_plain_search() {
        at_each_level(|| {
            let mut rng = Rng::new(0);
            for (length, different) in [(0, 9), (63, 9), (64, 4), (1000, 4), (1000, 9), (999, 200)] {
                let text: Vec<u8> = (0..length).map(|_| 255 - rng.below(different) as u8).collect();
                let expected = (0..length as u32).filter(|&at| text[at as usize] > 251);
                assert_eq!(places(&text, [255, 254, 253, 252]), expected.collect::<Vec<_>>());
            }
        });
    }

    fn read(pieces: &[String]) -> (Vec<f64>, Vec<Form>) {
        let mut text = String::new();
        let span = |piece: &String| {
            text.push_str(piece);
            [(text.len() - piece.len()) as u32, text.len() as u32]
        };
        let spans: Vec<_> = pieces.iter().map(span).collect();
        plain_numbers((text + &"7".repeat(WINDOW)).as_bytes(), spans.into_iter())
    }

    #[test]
    fn numbers_have_the_value_that_the_standard_library_reads() {
        let mut rng = Rng::new(1);
        let number = |_| {
            let (sign, mark) = (["", "-"][rng.below(2)], ["", ".", ","][rng.below(3)]);
            let [whole, fraction] = [(); 2].map(|()| (rng.below(10_000_000_000) >> rng.below(34)).to_string());
            [sign, &whole, mark, &"0".repeat(rng.below(3)), &fraction].concat()
        };
        let pieces: Vec<_> = (0..5001).map(number).collect();
        at_each_level(|| {
            let (values, forms) = read(&pieces);
            for (at, piece) in pieces.iter().enumerate() {
                let is_padded = piece.trim_start_matches('-').starts_with('0') && !piece.contains(['.', ',']);
                assert_eq!(forms[at] == Form::Other, piece.len() > 15 || is_padded, "{piece}");
                let expected: f64 = piece.replace(',', ".").parse().unwrap();
                assert!(forms[at] == Form::Other || values[at].to_bits() == expected.to_bits(), "{piece}");
            }
        });
    }

    #[test]
    fn forms_are_told_apart() {
        let examples = [
            (Form::Other, "| |-|--1|1-|1-2|007|-01|1.|.|1.2.3|1,2.3|1e5|+1|1 2|1/2|1:2|é1|1234567890123456"),
            (Form::Integer, "0|-0|7|-120|999999999999999"),
            (Form::Point, ".5|-.125|0.125|00.5|1234.125|1.25|1.2500"),
            (Form::Comma, ",5|-0,125|1234,125"),
            (Form::PointBeforeThree, "1.250|-123.456"),
            (Form::CommaBeforeThree, "12,000"),
        ];
        at_each_level(|| {
            for (form, pieces) in examples {
                let pieces: Vec<_> = pieces.split('|').map(str::to_owned).collect();
                assert_eq!(read(&pieces).1, vec![form; pieces.len()], "{pieces:?}");
            }
        });
    }
}
