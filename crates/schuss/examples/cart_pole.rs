//! Deep Q-learning balances a pole on a cart, knowing no physics.

use std::path::Path;

use schuss::rl::{AgentLearner, CartPole, Dqn};
use schuss::{Result, Run, plot};

/// Returns the mean number of steps, of at most 500, for which the pole stays up in new episodes.
pub(crate) fn run(folder: &Path, steps: usize) -> Result<f64> {
    let (mut cart, run) = (CartPole::new(), Run::new());
    let agent = Dqn::new().fit_watched(&mut cart, steps, &run, &mut |progress| {
        println!("{progress}");
        Ok(())
    })?;
    plot::returns(&agent)?.titled("Cart-pole").save(folder.join("cart_pole.png"))?;

    let mean = agent.evaluate(&mut cart, 20, &run)?.iter().sum::<f64>() / 20.0;
    println!("\nIn 20 new episodes the pole stays up for {mean} steps on average.");
    Ok(mean)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default()), 50_000).map(drop)
}
