//! Looking ahead, and matches between players.

use schuss::Rng;

use super::rules::{Game, Move, Position};

/// More than any judge gives.
const WON: f32 = 1000.0;
/// The random moves that begin a game, so that no two are alike.
const OPENING_MOVES: usize = 4;

/// How good a position is for the side to move.
pub type Judge<'a> = &'a dyn Fn(Position) -> f32;

/// The usual count of material, in which a king is worth a man and a half.
pub fn count_pieces(position: Position) -> f32 {
    let worth = |side: u64| side.count_ones() as f32 + 0.5 * (side & position.kings).count_ones() as f32;
    worth(position.own) - worth(position.other)
}

/// The best move by a search of `depth` moves, and its value. Chance decides among equals.
pub fn best_move(game: &Game, judge: Judge<'_>, depth: usize, rng: &mut Rng) -> (Move, f32) {
    let (mut moves, mut stack) = (game.moves(), Vec::new());
    rng.shuffle(&mut moves);
    moves.iter().fold((moves[0], f32::NEG_INFINITY), |best, &each| {
        let value = -search(each.next, judge, depth - 1, [f32::NEG_INFINITY, -best.1], &mut stack);
        if value > best.1 { (each, value) } else { best }
    })
}

/// Minimax with alpha-beta pruning. A position in the middle of an exchange is never judged: the captures are played out.
fn search(position: Position, judge: Judge<'_>, depth: usize, [mut low, high]: [f32; 2], stack: &mut Vec<Move>) -> f32 {
    if depth == 0 && position.own != 0 && !position.must_capture() {
        return judge(position);
    }
    let first = stack.len();
    position.add_moves(stack);
    // Having no move loses, and the sooner the worse.
    let mut best = if stack.len() == first { -WON - depth as f32 } else { f32::NEG_INFINITY };
    for at in first..stack.len() {
        best = best.max(-search(stack[at].next, judge, depth.saturating_sub(1), [-high, -low], stack));
        low = low.max(best);
        if low >= high {
            break;
        }
    }
    stack.truncate(first);
    best
}

pub fn random_move(game: &Game, rng: &mut Rng) -> Move {
    let moves = game.moves();
    moves[rng.below(moves.len())]
}

pub fn random_opening(rng: &mut Rng) -> Game {
    let mut game = Game::from(Position::OPENING);
    (0..OPENING_MOVES).for_each(|_| game.play(random_move(&game, rng)));
    game
}

/// The share of the points that `player` takes from `rival`, or from random moves, when both search to `depth`.
/// Each opening is played once from either side, and a draw is half a point.
pub fn share_of_points(player: Judge<'_>, rival: Option<Judge<'_>>, depth: usize, games: usize, seed: u64) -> f64 {
    let points = |number: usize| {
        let mut rng = Rng::stream(seed, number as u64 / 2);
        let mut game = random_opening(&mut rng);
        loop {
            let is_players_turn = (game.turns + number).is_multiple_of(2);
            if let Some(result) = game.result() {
                return 0.5 + 0.5 * f64::from(if is_players_turn { result } else { -result });
            }
            game.play(match if is_players_turn { Some(player) } else { rival } {
                Some(judge) => best_move(&game, judge, depth, &mut rng).0,
                None => random_move(&game, &mut rng),
            });
        }
    };
    (0..games).map(points).sum::<f64>() / games as f64
}
