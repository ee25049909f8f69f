//! The rules of English draughts.
//!
//! The 32 dark squares lie in 35 bits, with an unused one after every eighth. A step forwards is then
//! 4 or 5 bits up from any square, and a step off the side lands on an unused bit.

const SQUARES: u64 = (1 << 35) - 1 - (1 << 8 | 1 << 17 | 1 << 26);
const FAR_ROW: u64 = 0b1111 << 31;
/// Forty moves by each side without a capture or a man's move make a draw.
const MOST_IDLE_MOVES: usize = 80;

/// The bit of a square, by its usual number from 1 to 32.
pub fn bit(square: usize) -> u64 {
    1 << (square - 1 + (square - 1) / 8)
}

/// The number of the square in a row and a column of the board, if it is a dark one.
pub fn square_at(row: usize, column: usize) -> Option<usize> {
    ((row + column) % 2 == 1).then_some(4 * row + column / 2 + 1)
}

/// The pieces as the side to move sees them: its men always go towards the higher numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub own: u64,
    pub other: u64,
    pub kings: u64,
}

/// A whole turn.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    /// The position afterwards, as the other side sees it.
    pub next: Position,
    pub is_capture: bool,
    /// The squares that the piece visits, as the digits of a number in base 64.
    path: u128,
}

impl Position {
    pub const OPENING: Self = Self { own: SQUARES & ((1 << 13) - 1), other: SQUARES >> 22 << 22, kings: 0 };

    /// The board from the other side.
    pub fn turned(self) -> Self {
        let [own, other, kings] = [self.other, self.own, self.kings].map(|pieces| pieces.reverse_bits() >> 29);
        Self { own, other, kings }
    }

    fn empty(self) -> u64 {
        SQUARES & !(self.own | self.other)
    }

    /// Whether a capture is possible, and so compulsory.
    pub fn must_capture(self) -> bool {
        let (kings, other) = (self.own & self.kings, self.other);
        let landings = |by: u32| ((self.own << by) & other) << by | ((kings >> by) & other) >> by;
        (landings(4) | landings(5)) & self.empty() != 0
    }

    /// Adds the legal moves to `moves`.
    pub fn add_moves(self, moves: &mut Vec<Move>) {
        let (must_capture, mut pieces) = (self.must_capture(), self.own);
        while pieces != 0 {
            let from = 1 << pieces.trailing_zeros();
            pieces ^= from;
            if must_capture {
                self.add_jumps(from, visited(0, from), moves);
                continue;
            }
            for to in self.ways(from).iter().map(|&way| from.rotate_left(way)).filter(|to| to & self.empty() != 0) {
                moves.push(self.moved(from, to).finished(visited(visited(0, from), to), false));
            }
        }
    }

    /// A piece goes on jumping for as long as it can. A man on the far row cannot, and is crowned only then.
    fn add_jumps(self, from: u64, path: u128, moves: &mut Vec<Move>) {
        let before = moves.len();
        for &way in self.ways(from) {
            let (over, to) = (from.rotate_left(way), from.rotate_left(2 * way));
            if over & self.other != 0 && to & self.empty() != 0 {
                let taken = Self { other: self.other ^ over, kings: self.kings & !over, ..self };
                taken.moved(from, to).add_jumps(to, visited(path, to), moves);
            }
        }
        if moves.len() == before && path >= 64 {
            moves.push(self.finished(path, true));
        }
    }

    /// The rotations of its bit that move a piece one square.
    fn ways(self, piece: u64) -> &'static [u32] {
        if self.kings & piece == 0 { &[4, 5] } else { &[4, 5, 60, 59] }
    }

    fn moved(self, from: u64, to: u64) -> Self {
        let kings = if self.kings & from == 0 { self.kings } else { self.kings ^ from ^ to };
        Self { own: self.own ^ from ^ to, kings, ..self }
    }

    fn finished(self, path: u128, is_capture: bool) -> Move {
        Move { next: Self { kings: self.kings | self.own & FAR_ROW, ..self }.turned(), is_capture, path }
    }
}

fn visited(path: u128, bit: u64) -> u128 {
    let place = bit.trailing_zeros();
    path << 6 | u128::from(place + 1 - place / 9)
}

/// A game, with what its rules for a draw must remember.
#[derive(Clone, Debug)]
pub struct Game {
    pub position: Position,
    /// The moves made. Black makes the first.
    pub turns: usize,
    /// The earlier positions since the last move that cannot be undone.
    idle: Vec<Position>,
}

impl Game {
    /// A game in which Black is to move.
    pub fn from(position: Position) -> Self {
        Self { position, turns: 0, idle: Vec::new() }
    }

    pub fn moves(&self) -> Vec<Move> {
        let mut moves = Vec::new();
        self.position.add_moves(&mut moves);
        moves
    }

    pub fn play(&mut self, chosen: Move) {
        let men = |position: Position| position.own & !position.kings;
        self.idle.push(self.position);
        if chosen.is_capture || men(self.position) != men(chosen.next.turned()) {
            self.idle.clear();
        }
        (self.position, self.turns) = (chosen.next, self.turns + 1);
    }

    /// Once it is over, the result for the side to move: −1 if that has no move, and 0 for a draw.
    pub fn result(&self) -> Option<f32> {
        let repeats = self.idle.iter().rev().skip(1).step_by(2).filter(|&&earlier| earlier == self.position).count();
        match self.moves().is_empty() {
            true => Some(-1.0),
            false => (repeats >= 2 || self.idle.len() >= MOST_IDLE_MOVES).then_some(0.0),
        }
    }

    pub fn is_blacks_turn(&self) -> bool {
        self.turns.is_multiple_of(2)
    }

    /// A move of the side to move as players write it, such as `11-15` or `22x15x8`.
    pub fn notation(&self, Move { path, is_capture, .. }: Move) -> String {
        let squares = (0..21).rev().map(|digit| path >> (6 * digit) & 63).filter(|&square| square > 0);
        let numbers = squares.map(|square| if self.is_blacks_turn() { square } else { 33 - square }.to_string());
        Vec::from_iter(numbers).join(if is_capture { "x" } else { "-" })
    }
}

/// The number of different ways to play `depth` moves.
pub fn count_lines(position: Position, depth: usize) -> usize {
    match depth {
        0 => 1,
        _ => Game::from(position).moves().iter().map(|each| count_lines(each.next, depth - 1)).sum(),
    }
}
