//! Finding the items whose vectors have the largest inner products with a user's.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::dot;
use schuss_kernels::product::{Strided, add_product};

use super::Taste;

/// The items that are scored together: whole SIMD tiles at every instruction set.
const PANEL: usize = 96;
/// The users who are scored together, so that their scores stay in the nearest cache.
const TILE: usize = 24;
/// After so many panels, the users whom no later item can please are let go.
const LOOK: usize = 8;
/// Covers the rounding of lengths and products.
const SLACK: f32 = 1.0001;

/// Items in order of falling length, so that a search can stop where the rest are too short. The result is exact.
#[derive(Debug)]
pub(super) struct Shelf {
    width: usize,
    items: Vec<u32>,
    /// For each panel, a line for each factor.
    panels: Aligned<f32>,
    offsets: Vec<f32>,
    /// For each panel, the greatest length and offset from there on.
    bounds: Vec<[f32; 2]>,
}

/// One user's search.
struct Search<'a> {
    place: usize,
    vector: &'a [f32],
    has: &'a [u32],
    best: BinaryHeap<Reverse<(i32, u32)>>,
    /// What an item must beat.
    bar: f32,
}

/// Turns the bits of a number into an integer with the same order, and back.
fn ordered(bits: i32) -> i32 {
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

impl Search<'_> {
    #[cold]
    fn offer(&mut self, scores: &[f32], items: &[u32], wanted: usize) {
        for (&score, item) in scores.iter().zip(items) {
            if score > self.bar && self.has.binary_search(item).is_err() {
                self.best.push(Reverse((ordered(score.to_bits() as i32), *item)));
                if self.best.len() > wanted {
                    self.best.pop();
                }
                if let Some(Reverse((least, _))) = self.best.peek().filter(|_| self.best.len() == wanted) {
                    self.bar = f32::from_bits(ordered(*least) as u32);
                }
            }
        }
    }
}

impl Shelf {
    pub fn new(taste: &Taste, items: impl Iterator<Item = usize>) -> Self {
        let (vectors, width) = (&taste.items, taste.items.width());
        let mut order: Vec<_> = items.map(|item| (dot(vectors.row(item), vectors.row(item)).sqrt(), item)).collect();
        order.sort_by(|a, b| b.0.total_cmp(&a.0).then(taste.offsets[b.1].total_cmp(&taste.offsets[a.1])));
        let count = order.len().div_ceil(PANEL);
        let (mut panels, mut offsets) = (Aligned::zeros(count * width * PANEL), vec![f32::MIN; count * PANEL]);
        for (place, &(_, item)) in order.iter().enumerate() {
            let column = panels[place / PANEL * width * PANEL + place % PANEL..].iter_mut().step_by(PANEL);
            column.zip(vectors.row(item)).for_each(|(out, &value)| *out = value);
            offsets[place] = taste.offsets[item];
        }
        let (mut bounds, mut greatest) = (vec![[0.0; 2]; count], f32::MIN);
        for panel in (0..count).rev() {
            greatest = offsets[panel * PANEL..][..PANEL].iter().copied().fold(greatest, f32::max);
            bounds[panel] = [order[panel * PANEL].0, greatest];
        }
        Self { width, items: order.iter().map(|&(_, item)| item as u32).collect(), panels, offsets, bounds }
    }

    /// For each user's vector and rising items, the `wanted` best other items, in no order.
    pub fn best<'a>(&self, users: impl Iterator<Item = (&'a [f32], &'a [u32])>, wanted: usize) -> Vec<Vec<u32>> {
        let begin = |(place, (vector, has))| Search { place, vector, has, best: BinaryHeap::new(), bar: f32::MIN };
        let mut open: Vec<_> = users.enumerate().map(begin).collect();
        let (mut found, mut left, mut scores) =
            (vec![Vec::new(); open.len()], Vec::new(), Aligned::zeros(TILE * PANEL));
        let mut close = |search: Search<'_>| found[search.place] = search.best.iter().map(|entry| entry.0.1).collect();
        for (panel, items) in self.items.chunks(PANEL).enumerate() {
            if panel % LOOK == 0 {
                let [length, offset] = self.bounds[panel];
                let reach = |vector: &[f32]| offset + SLACK * length * dot(vector, vector).sqrt();
                open.extract_if(.., |search| reach(search.vector) <= search.bar).for_each(&mut close);
                if open.is_empty() {
                    break;
                }
                if left.len() != open.len() * self.width {
                    left.clear();
                    open.iter().for_each(|search| left.extend_from_slice(search.vector));
                }
            }
            let right = &self.panels[panel * self.width * PANEL..][..self.width * PANEL];
            let offsets = &self.offsets[panel * PANEL..][..PANEL];
            for (searches, left) in open.chunks_mut(TILE).zip(left.chunks(TILE * self.width)) {
                let scores = &mut scores[..searches.len() * PANEL];
                scores.as_chunks_mut::<PANEL>().0.iter_mut().for_each(|line| line.copy_from_slice(offsets));
                add_product(Strided::new(left, searches.len(), self.width), right, PANEL, scores);
                for (search, line) in searches.iter_mut().zip(scores.as_chunks::<PANEL>().0) {
                    if exceeds(line, search.bar) {
                        search.offer(line, items, wanted);
                    }
                }
            }
        }
        open.into_iter().for_each(close);
        found
    }
}

/// Written lane by lane, so that it compiles to vector maxima.
#[inline]
fn exceeds(scores: &[f32; PANEL], bar: f32) -> bool {
    let mut most = [bar; 8];
    for lanes in scores.as_chunks::<8>().0 {
        most = std::array::from_fn(|lane| if most[lane] > lanes[lane] { most[lane] } else { lanes[lane] });
    }
    most.iter().fold(false, |any, &score| any | (score > bar))
}
