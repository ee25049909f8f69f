//! The library as a whole: every learner, tables, evaluation and the automatic fit.

mod altered;
mod catalogue;
mod decomposition;
mod evaluation;
mod features;
mod tables;
mod text;

use schuss::table::{Column, Table};
use schuss::{Rng, Run};

/// A run that keeps its warnings to itself.
fn quiet() -> Run {
    Run::new().with_sink(|_| {})
}

const CITIES: [(&str, f64); 3] = [("Graz", 0.0), ("Köln", 40.0), ("Malmö", -30.0)];

/// Houses whose `price` is twice their `area`, plus their `city`'s premium, plus 25 for a garden in
/// their `advert`, give or take 5. `floors` and `listed` say nothing; `band` is the price as a class.
fn houses(count: usize, seed: u64) -> Table {
    let mut rng = Rng::new(seed);
    let mut draw = |make: &dyn Fn(&mut Rng) -> f64| (0..count).map(|_| make(&mut rng)).collect::<Vec<_>>();
    let (area, city, garden) =
        (draw(&|rng| 100.0 + 20.0 * rng.normal()), draw(&|rng| rng.below(3) as f64), draw(&|rng| rng.below(2) as f64));
    let (noise, floors) = (draw(&|rng| 5.0 * rng.normal()), draw(&|rng| [1.0, 2.0, 3.0, f64::NAN][rng.below(4)]));
    let price: Vec<f64> =
        (0..count).map(|i| 2.0 * area[i] + CITIES[city[i] as usize].1 + 25.0 * garden[i] + noise[i]).collect();
    let advert = |&garden: &f64| if garden > 0.0 { "bright house with a garden" } else { "bright flat on a busy road" };
    let band = |&price: &f64| ["low", "middle", "high"][usize::from(price > 190.0) + usize::from(price > 240.0)];
    let columns = vec![
        Column::numbers("area", area),
        Column::categories("city", city.iter().map(|&city| CITIES[city as usize].0)),
        Column::texts("advert", garden.iter().map(advert)),
        Column::numbers("floors", floors),
        Column::dates("listed", draw(&|rng| 1.7e9 + 86_400.0 * rng.below(300) as f64)),
        Column::categories("band", price.iter().map(band)),
        Column::numbers("price", price),
    ];
    Table::new("houses", columns).unwrap()
}
