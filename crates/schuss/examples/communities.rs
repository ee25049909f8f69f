//! Communities in a network: people who know the same people point the same way.

use std::path::Path;

use schuss::cluster::Distance;
use schuss::plot::{self, Axis, Colour, Layer, Marker};
use schuss::prelude::*;
use schuss::{Result, Rng};

const PEOPLE: usize = 120;
const CLUBS: usize = 4;

/// Returns the share of the people whose community is mostly their own club.
pub(crate) fn run(folder: &Path) -> Result<f64> {
    // Two members of a club are friends far more often than two strangers.
    let (mut rng, club) = (Rng::new(5), |person: usize| person % CLUBS);
    let pairs = (0..PEOPLE).flat_map(|a| (0..a).map(move |b| [a, b]));
    let friends: Vec<[usize; 2]> =
        pairs.filter(|&[a, b]| rng.uniform() < if club(a) == club(b) { 0.35 } else { 0.025 }).collect();
    let mut knows = vec![0.0; PEOPLE * PEOPLE];
    for &[a, b] in &friends {
        (knows[a * PEOPLE + b], knows[b * PEOPLE + a]) = (1.0, 1.0);
    }
    let knows = Rows::new(Matrix::new(PEOPLE, PEOPLE, knows)?);

    // The main directions of the links leave out who happens to know whom, and the cosine how popular one is.
    let places = Rows::new(TruncatedSvd::new().components(CLUBS).fit(&knows)?.transform(knows.x())?);
    let found = KMeans::new().clusters(CLUBS).distance(Distance::Cosine).fit(&places)?.predict(places.x())?;
    let found: Vec<usize> = found.into_iter().map(|community| community as usize).collect();

    // Each community sits along a stretch of a circle, so that its links are the short ones.
    let mut seats: Vec<usize> = (0..PEOPLE).collect();
    seats.sort_by_key(|&person| found[person]);
    let mut at = [[0.0; 2]; PEOPLE];
    for (seat, &person) in seats.iter().enumerate() {
        at[person] = (std::f64::consts::TAU * seat as f64 / PEOPLE as f64).sin_cos().into();
    }
    let unmarked = || Axis::linear("").between(-1.1, 1.1).labelled([(0.0, String::new())]);
    let links = Layer::curves(friends.iter().map(|&[a, b]| vec![at[a], at[b]])).colour(Colour::Grey).thin();
    let mut picture = plot::blank(unmarked(), unmarked()).sized(480, 480).with(links);
    for community in 0..CLUBS {
        let members = (0..PEOPLE).filter(|&person| found[person] == community).map(|person| at[person]);
        picture = picture.with(Layer::points(members).colour(Colour::nth(community)).marker(Marker::nth(community)));
    }
    picture.titled("Friendships, seated by the communities found").save(folder.join("communities.png"))?;

    let mut shared = [[0; CLUBS]; CLUBS];
    (0..PEOPLE).for_each(|person| shared[found[person]][club(person)] += 1);
    let agreeing: usize = shared.iter().filter_map(|clubs| clubs.iter().max()).sum();
    let inside = friends.iter().filter(|&&[a, b]| found[a] == found[b]).count();
    println!("{inside} of {} friendships lie within one of the {CLUBS} communities.", friends.len());
    println!("{agreeing} of {PEOPLE} people are in a community that is mostly their own club.");
    Ok(agreeing as f64 / PEOPLE as f64)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
