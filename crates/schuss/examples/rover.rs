//! The Mars rover: returns, the Bellman equation, and learning the same values by trial. Then a larger map.

use std::path::Path;

use schuss::Result;
use schuss::plot::{self, Figure};
use schuss::rl::{AgentLearner, GridWorld, QLearning, QTable, discounted_return};

const DISCOUNT: f64 = 0.5;
const MAP: &str = "
    .  .  .  .  .  .
    .  #  #  .  #  10
    .  .  2  .  .  .
    S -9 -9 -9 -9  .
";

/// Returns the Q values of a rover that missteps, as computed and as learnt.
pub(crate) fn run(folder: &Path) -> Result<[QTable; 2]> {
    // From the fourth square, 100 is three steps to the left and 40 is two to the right.
    let (left, right) = ([0.0, 0.0, 0.0, 100.0], [0.0, 0.0, 40.0]);
    println!("Return going left: {}", discounted_return(&left, DISCOUNT));
    println!("Return going right: {}\n", discounted_return(&right, DISCOUNT));

    // With the rules in hand, the Bellman equation gives every Q value. Without, trying comes close.
    let (steady, shaky) = (GridWorld::rover(0.0)?, GridWorld::rover(0.1)?);
    let (sure, exact) = (steady.mdp().value_iteration(DISCOUNT)?, shaky.mdp().policy_iteration(DISCOUNT)?);
    let patient = steady.mdp().value_iteration(0.9)?;
    let learnt = QLearning::new().discount(DISCOUNT).decay(0.9).fit(&mut shaky.environment(), 200_000)?.table()?;
    let cases = [("γ = 0.5", &sure), ("γ = 0.9", &patient), ("10% missteps", &exact), ("the same, learnt", &learnt)];
    println!("Q(square, left) and Q(square, right):");
    let mut panels = Vec::new();
    for (name, table) in cases {
        let pair = |state| format!("{:>8.2}{:>7.2}", table.q(state)[0], table.q(state)[1]);
        println!("{name:<16}{}", String::from_iter((0..6).map(pair)));
        panels.push(plot::policy(&steady, table)?.titled(name));
    }
    Figure::grid(2, panels).save(folder.join("rover.png"))?;

    // On slippery ground, the best way keeps clear of the cliff.
    let mut panels = Vec::new();
    for (name, misstep) in [("Firm ground", 0.0), ("Slippery ground", 0.3)] {
        let world = GridWorld::new(MAP, -0.1, misstep)?;
        panels.push(plot::policy(&world, &world.mdp().value_iteration(0.95)?)?.titled(name));
    }
    Figure::row(panels).save(folder.join("grid_world.png"))?;
    Ok([exact, learnt])
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
