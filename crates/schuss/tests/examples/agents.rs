//! The examples of reinforcement learning, and the rules of checkers.

use schuss::Rng;
use schuss_testing::assert_close;

use crate::checkers::players::{count_pieces, random_move, share_of_points};
use crate::checkers::rules::{Game, Position, bit, count_lines};
use crate::{cart_pole, checkers, finding, rover};

#[test]
fn the_rover_learns_what_the_bellman_equation_gives() {
    let [exact, learnt] = finding(rover::run, 2);
    assert_close(learnt.as_slice(), exact.as_slice(), 0.01);
}

#[test]
fn the_pole_stays_up() {
    assert!(finding(|folder| cart_pole::run(folder, 20_000), 1) > 150.0);
}

#[test]
fn self_play_overtakes_counting_pieces() {
    let shares = finding(|folder| checkers::run(folder, &[0, 2000], 2, 0), 1);
    assert!(shares[0][1] < 0.3 && shares[1][0] >= 0.95 && shares[1][1] >= 0.6, "{shares:?}");
    assert!((share_of_points(&count_pieces, Some(&count_pieces), 2, 200, 0) - 0.5).abs() < 0.01);
}

/// A game with Black to move.
fn game(black: &[usize], white: &[usize], kings: &[usize]) -> Game {
    let [own, other, kings] = [black, white, kings].map(|squares| squares.iter().map(|&square| bit(square)).sum());
    Game::from(Position { own, other, kings })
}

fn names(game: &Game) -> Vec<String> {
    game.moves().into_iter().map(|each| game.notation(each)).collect()
}

fn play(game: &mut Game, name: &str) {
    game.play(game.moves()[names(game).iter().position(|own| own == name).unwrap()]);
}

#[test]
fn the_counts_of_opening_lines_are_the_published_ones() {
    let counts = Vec::from_iter((1..=9).map(|depth| count_lines(Position::OPENING, depth)));
    assert_eq!(counts, [7, 49, 302, 1469, 7361, 36_768, 179_740, 845_931, 3_963_680]);
}

#[test]
fn captures_are_forced_and_go_on_but_end_at_the_crowning() {
    assert_eq!(names(&game(&[1, 4], &[6, 14, 15], &[])), ["1x10x17", "1x10x19"]);
    let mut crowning = game(&[22], &[26, 27], &[]);
    assert_eq!(names(&crowning), ["22x31"]);
    play(&mut crowning, "22x31");
    assert_eq!(crowning.position.turned().kings, bit(31));
    assert_eq!(names(&game(&[22], &[26, 27], &[22])), ["22x31x24"]);
}

#[test]
fn only_a_king_goes_back_and_it_may_jump_round_to_its_own_square() {
    assert_eq!(names(&game(&[18], &[14], &[])), ["18-22", "18-23"]);
    let mut ring = game(&[10], &[14, 15, 22, 23], &[10]);
    assert_eq!(names(&ring), ["10x17x26x19x10", "10x19x26x17x10"]);
    play(&mut ring, "10x17x26x19x10");
    assert_eq!((ring.result(), ring.position.turned().kings), (Some(-1.0), bit(10)));
}

#[test]
fn a_blocked_side_loses_and_repeating_or_idling_draws() {
    assert_eq!(game(&[28], &[32], &[]).result(), Some(-1.0));
    let mut shuffling = game(&[1], &[32], &[1, 32]);
    for name in ["1-5", "32-28", "5-1", "28-32"].repeat(2) {
        assert_eq!(shuffling.result(), None);
        play(&mut shuffling, name);
    }
    assert_eq!(shuffling.result(), Some(0.0));

    let idle_draw = |seed| {
        let (mut idle, mut rng) = (game(&[1, 2], &[31, 32], &[1, 2, 31, 32]), Rng::new(seed));
        while idle.result().is_none() && !idle.position.must_capture() {
            idle.play(random_move(&idle, &mut rng));
        }
        idle.result().map(|_| idle.turns)
    };
    assert_eq!((0..2000).filter_map(idle_draw).max(), Some(80));
}

#[test]
fn a_person_is_told_of_wrong_moves_and_can_play_to_the_end() {
    let transcript = |typed: &[u8], is_black| {
        let mut output = Vec::new();
        checkers::terminal::play((&count_pieces, 4), is_black, &mut Rng::new(0), typed, &mut output).unwrap();
        String::from_utf8(output).unwrap()
    };
    let short = transcript(b"11-14\n\xff\n 11 15 \nQuit\n", true);
    assert_eq!((short.matches("not one of your moves").count(), short.matches("I play").count()), (2, 1));
    assert!(short.ends_with("Goodbye.\n") && transcript(b"", false).contains("I play"));

    // Somebody who always takes the first move on offer.
    let mut typed = String::new();
    let last = loop {
        let so_far = transcript(typed.as_bytes(), false);
        let Some(prompt) = so_far.strip_suffix("): Goodbye.\n") else { break so_far };
        typed += prompt.rsplit('(').next().unwrap().split(' ').next().unwrap();
        typed += "\n";
    };
    assert!(last.ends_with("I win.\n"), "{last}");
}
