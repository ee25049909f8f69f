//! A value function that learns from games against itself, by temporal differences.

use schuss::Rng;

use super::players::{best_move, random_move, random_opening};
use super::rules::{Position, bit, square_at};

/// The moves that self-play looks ahead.
const DEPTH: usize = 2;
/// The chance of a random move in self-play.
const EPSILON: f64 = 0.05;
/// How far a position's target rests on what really followed, rather than on the next estimate.
const LAMBDA: f32 = 0.7;
const PATTERN_RATE: f32 = 0.003;
const COUNT_RATE: f32 = 0.0005;

/// A position's score is a sum of weights, and `tanh` of it is the result to expect. There is a weight for each of
/// the four kinds of piece, and one for every way to fill each patch of three by three squares. All begin at zero:
/// it is not even told that pieces are good to have.
pub struct Values {
    /// The bits of each patch's four or five dark squares, and a weight for each pattern on them.
    patches: Vec<(Vec<u64>, Vec<f32>)>,
    piece_weights: [f32; 4],
}

fn piece_counts(Position { own, other, kings }: Position) -> [f32; 4] {
    [own & !kings, own & kings, other & !kings, other & kings].map(|pieces| pieces.count_ones() as f32)
}

/// What is on some squares, as a number in base 5.
fn pattern(Position { own, other, kings }: Position, squares: &[u64]) -> usize {
    squares.iter().fold(0, |pattern, square| {
        let has = |pieces: u64| usize::from(pieces & square != 0);
        5 * pattern + has(own) + 3 * has(other) + has(kings)
    })
}

impl Values {
    pub fn blank() -> Self {
        let patch = |corner: usize| {
            let squares = (0..9).filter_map(|at| square_at(corner / 6 + at / 3, corner % 6 + at % 3));
            let bits = Vec::from_iter(squares.map(bit));
            let weights = vec![0.0; 5_usize.pow(bits.len() as u32)];
            (bits, weights)
        };
        Self { patches: (0..36).map(patch).collect(), piece_weights: [0.0; 4] }
    }

    pub fn score(&self, position: Position) -> f32 {
        let patterns = self.patches.iter().map(|(squares, weights)| weights[pattern(position, squares)]);
        let pieces = piece_counts(position).into_iter().zip(self.piece_weights).map(|(count, weight)| count * weight);
        patterns.chain(pieces).sum()
    }

    /// One step of gradient descent on the log loss of the expected result.
    fn move_towards(&mut self, position: Position, target: f32) {
        let error = target - self.score(position).tanh();
        for (squares, weights) in &mut self.patches {
            weights[pattern(position, squares)] += PATTERN_RATE * error;
        }
        for (weight, count) in self.piece_weights.iter_mut().zip(piece_counts(position)) {
            *weight += COUNT_RATE * error * count;
        }
    }

    /// Plays one game against itself, and then moves each position's value towards what came of it.
    pub fn practise(&mut self, rng: &mut Rng) {
        let (mut game, mut turns) = (random_opening(rng), Vec::new());
        let mut target = loop {
            if let Some(result) = game.result() {
                break result;
            }
            let (best, value) = best_move(&game, &|position| self.score(position), DEPTH, rng);
            let explores = rng.uniform() < EPSILON;
            turns.push((game.position, value.tanh(), explores));
            game.play(if explores { random_move(&game, rng) } else { best });
        };
        for (position, foreseen, explored) in turns.into_iter().rev() {
            // One side's gain is the other's loss. What followed a random move says nothing of the position.
            target = if explored { foreseen } else { (1.0 - LAMBDA) * foreseen - LAMBDA * target };
            if !position.must_capture() {
                self.move_towards(position, target);
            }
        }
    }
}
