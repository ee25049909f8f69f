//! T-shirt sizes: k-means divides people usefully even though they form no separate groups.

use std::path::Path;

use schuss::plot::{self, Axis, Colour, Figure, Layer, Marker, Plot};
use schuss::prelude::*;
use schuss::{Result, Rng};

const PEOPLE: usize = 400;

/// The people by size with each size's pattern, and how far a person is from their pattern on average.
fn sizes(people: &[[f64; 2]], names: &[&str]) -> Result<(Plot, f64)> {
    // Both columns are centimetres, so they need no scaling.
    let rows = Rows::new(Matrix::from_rows(people));
    let model = KMeans::new().clusters(names.len()).fit(&rows)?;
    let worn = model.predict(rows.x())?;
    let mut patterns: Vec<(usize, [f64; 2])> = model.centres().as_chunks().0.iter().copied().enumerate().collect();
    patterns.sort_by(|a, b| (a.1[0] + a.1[1]).total_cmp(&(b.1[0] + b.1[1])));

    let mut plot = plot::blank(Axis::linear("height (cm)"), Axis::linear("chest (cm)"));
    for (rank, (&(cluster, [height, chest]), &name)) in patterns.iter().zip(names).enumerate() {
        let wearers =
            people.iter().zip(&worn).filter(|(_, size)| **size as usize == cluster).map(|(person, _)| *person);
        println!("{name:>4}: height {height:.0}, chest {chest:.0}, for {} people", wearers.clone().count());
        plot = plot.with(Layer::points(wearers).colour(Colour::nth(rank)).marker(Marker::nth(rank)).named(name));
    }
    let misfit = (model.inertia().unwrap_or_default() / people.len() as f64).sqrt();
    println!("A shirt is then off by {misfit:.1} cm.");
    Ok((plot.with(Layer::rings(patterns.iter().map(|pattern| pattern.1)).colour(Colour::Black)), misfit))
}

/// Returns how far a shirt is off with one size, three and five.
pub(crate) fn run(folder: &Path) -> Result<[f64; 3]> {
    let mut rng = Rng::new(3);
    let person = |_| {
        let build = rng.normal();
        [172.0 + 8.0 * build + 3.5 * rng.normal(), 98.0 + 7.0 * build + 3.5 * rng.normal()]
    };
    let people: Vec<[f64; 2]> = (0..PEOPLE).map(person).collect();

    // There is no true number of sizes: more of them fit better, and cost more to stock.
    let (_, one) = sizes(&people, &["all"])?;
    let (few, three) = sizes(&people, &["S", "M", "L"])?;
    let (many, five) = sizes(&people, &["XS", "S", "M", "L", "XL"])?;
    Figure::row([few.titled("Three sizes"), many.titled("Five sizes")]).save(folder.join("t_shirts.png"))?;
    Ok([one, three, five])
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
