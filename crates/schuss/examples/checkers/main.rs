//! Samuel's checkers: a program that is told the rules, and teaches itself to play.
//!
//! `checkers [FOLDER [SEED]]` learns and plots its strength. `checkers play [black|white]` learns, and then plays you.

pub(crate) mod learning;
pub(crate) mod players;
pub(crate) mod rules;
pub(crate) mod terminal;

use std::io::{stdin, stdout};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use learning::Values;
use players::{count_pieces, share_of_points};
use rules::{Position, count_lines};
use schuss::plot::{self, Axis, Colour, Layer};
use schuss::summary::{count, percent};
use schuss::{Error, Result, Rng};

/// The games of self-play before it meets a person.
const PRACTICE_GAMES: usize = 20_000;
const MATCH_GAMES: usize = 200;
const MATCH_DEPTH: usize = 4;
const DEPTH_AGAINST_A_PERSON: usize = 8;

/// Returns the shares of the points that it takes from random moves and from counting pieces, after each number of games.
pub(crate) fn run(folder: &Path, stops: &[usize], depth: usize, seed: u64) -> Result<Vec<[f64; 2]>> {
    let lines = Vec::from_iter((1..=6).map(|depth| count_lines(Position::OPENING, depth)));
    println!("Ways to play the first 1 to 6 moves: {lines:?}\n");
    println!("Points taken in {MATCH_GAMES} games, searching {depth} moves ahead:");
    println!("{:>8}{:>10}{:>14}{:>20}", "games", "seconds", "from random", "from piece count");
    let (mut values, mut rng, mut shares) = (Values::blank(), Rng::new(seed), Vec::new());
    let (mut played, mut spent) = (0, Duration::ZERO);
    for &stop in stops {
        let start = Instant::now();
        (played..stop).for_each(|_| values.practise(&mut rng));
        (played, spent) = (stop, spent + start.elapsed());
        let against = |rival| share_of_points(&|position| values.score(position), rival, depth, MATCH_GAMES, seed);
        let both = [against(None), against(Some(&count_pieces))];
        println!("{:>8}{:>10.1}{:>14}{:>20}", count(played), spent.as_secs_f64(), percent(both[0]), percent(both[1]));
        shares.push(both);
    }

    let curve = |rival: usize| stops.iter().zip(&shares).map(move |(&games, both)| [games as f64, 100.0 * both[rival]]);
    plot::blank(Axis::log("games of self-play"), Axis::linear("points taken (%)").covering(0.0, 100.0))
        .with(Layer::horizontal(50.0).colour(Colour::Grey).dashed())
        .with(Layer::line(curve(0)).named("from random moves"))
        .with(Layer::line(curve(1)).colour(Colour::Orange).named("from counting pieces"))
        .titled("Checkers, learnt from self-play alone")
        .save(folder.join("checkers.png"))?;
    Ok(shares)
}

fn play(is_black: bool) -> Result<()> {
    println!("First I practise for {} games...", count(PRACTICE_GAMES));
    let mut rng = Rng::new(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs());
    let mut values = Values::blank();
    (0..PRACTICE_GAMES).for_each(|_| values.practise(&mut rng));
    let judge = |position| values.score(position);
    terminal::play((&judge, DEPTH_AGAINST_A_PERSON), is_black, &mut rng, stdin().lock(), stdout())
        .map_err(|cause| Error::file("use", Path::new("the terminal"), &cause))
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args_os().skip(1));
    let usage = || Error::usage("use `checkers [FOLDER [SEED]]` or `checkers play [black|white]`");
    let stops = [1, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000];
    match (arguments.first().cloned().unwrap_or_default(), arguments.get(1).map(|own| own.to_string_lossy())) {
        _ if arguments.len() > 2 => Err(usage()),
        (first, side) if first == "play" => match side.as_deref() {
            None | Some("black") => play(true),
            Some("white") => play(false),
            _ => Err(usage()),
        },
        (folder, seed) => {
            let seed = seed.map_or(Ok(0), |seed| seed.parse()).map_err(|_| usage())?;
            run(Path::new(&folder), &stops, MATCH_DEPTH, seed).map(drop)
        }
    }
}
