//! A game between a person and the program.

use std::io::{self, BufRead, Write};

use schuss::Rng;

use super::players::{Judge, best_move};
use super::rules::{Game, Position, bit, square_at};

/// The board beside the numbers of its squares, with the person's side at the bottom.
fn picture(game: &Game, is_black: bool) -> String {
    let Position { own: black, other: white, kings } =
        if game.is_blacks_turn() { game.position } else { game.position.turned() };
    let piece = |square: usize| match [black, white, kings].map(|pieces| pieces & bit(square) != 0) {
        [true, _, is_king] => String::from(if is_king { "B" } else { "b" }),
        [_, true, is_king] => String::from(if is_king { "W" } else { "w" }),
        _ => String::from("."),
    };
    let line = |row: usize, show: &dyn Fn(usize) -> String| {
        let squares = (0..8).map(|column| square_at(row, column).map(|own| if is_black { 33 - own } else { own }));
        String::from_iter(squares.map(|square| format!("{:>3}", square.map(show).unwrap_or_default())))
    };
    let both = |row| format!("{}      {}", line(row, &piece), line(row, &|square| square.to_string()));
    Vec::from_iter((0..8).map(|row| both(row).trim_end().to_owned())).join("\n")
}

/// Plays until the game or the input ends. The program searches to `depth`.
pub fn play(
    (judge, depth): (Judge<'_>, usize),
    is_black: bool,
    rng: &mut Rng,
    input: impl BufRead,
    mut output: impl Write,
) -> io::Result<()> {
    let (mut game, mut lines) = (Game::from(Position::OPENING), input.split(b'\n'));
    let side = if is_black { "Black (b)" } else { "White (w)" };
    writeln!(output, "You are {side}; kings are capitals. Type a move as its squares, or quit.")?;
    while game.result().is_none() {
        if game.is_blacks_turn() != is_black {
            let (chosen, _) = best_move(&game, judge, depth, rng);
            writeln!(output, "I play {}.", game.notation(chosen))?;
            game.play(chosen);
            continue;
        }
        let moves = game.moves();
        let names = Vec::from_iter(moves.iter().map(|&each| game.notation(each)));
        writeln!(output, "\n{}\n", picture(&game, is_black))?;
        let chosen = loop {
            write!(output, "Your move ({}): ", names.join(" "))?;
            output.flush()?;
            let line = lines.next().transpose()?.map(|line| String::from_utf8_lossy(&line).trim().to_lowercase());
            let Some(typed) = line.filter(|typed| typed != "quit") else { return writeln!(output, "Goodbye.") };
            match names.iter().position(|name| squares(name) == squares(&typed)) {
                Some(at) => break moves[at],
                None if moves[0].is_capture => writeln!(output, "You must capture, and go on for as long as you can.")?,
                None => writeln!(output, "That is not one of your moves.")?,
            }
        };
        game.play(chosen);
    }
    let verdict = match (game.result() == Some(0.0), game.is_blacks_turn() == is_black) {
        (true, _) => "It is a draw.",
        (_, true) => "I win.",
        (_, false) => "You win.",
    };
    writeln!(output, "\n{}\n\n{verdict}", picture(&game, is_black))
}

fn squares(notation: &str) -> Vec<&str> {
    notation.split(['-', 'x', ' ']).filter(|square| !square.is_empty()).collect()
}
