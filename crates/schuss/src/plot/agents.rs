//! Pictures of reinforcement learning.

use super::{Axis, Colour, Figure, Layer, Marker, Plot, blank};
use crate::rl::{Agent, Cell, Episode, GridWorld, QTable};
use crate::{Error, Result};

/// Each square's value and best action. An exit has a dot in place of an arrow.
pub fn policy(world: &GridWorld, table: &QTable) -> Result<Figure> {
    let (given, needed) = ([table.states(), table.actions()], [world.cells().len(), world.arrows().len()]);
    if given != needed {
        return Err(Error::usage(format!(
            "the states and actions are {given:?} in the table, but {needed:?} in the world"
        )));
    }
    let tile = |((cell, value), action): ((&Cell, f64), usize)| match cell {
        Cell::Wall => None,
        Cell::Exit(_) => Some((value, "•")),
        _ => Some((value, world.arrows()[action])),
    };
    let tiles = world.cells().iter().zip(table.values()).zip(table.policy()).map(tile);
    Figure::tiles(&Vec::from_iter(tiles), world.columns())
}

/// The same for any table, with its states in rows of `columns` and a short name for each action.
pub fn q_table(table: &QTable, columns: usize, actions: &[&str]) -> Result<Figure> {
    if actions.len() != table.actions() {
        return Err(Error::usage(format!("there are {} actions, but {} names", table.actions(), actions.len())));
    }
    let tiles = table.values().into_iter().zip(table.policy()).map(|(value, action)| Some((value, actions[action])));
    Figure::tiles(&Vec::from_iter(tiles), columns)
}

/// The return of each episode of an agent's training, their running mean, and when the kept policy was frozen.
pub fn returns(agent: &Agent) -> Result<Plot> {
    let record = agent.record();
    if record.episodes.is_empty() {
        return Err(Error::data("no episode ended during training, so there is no return to plot"));
    }
    let points = |trials: bool| {
        let own = record.episodes.iter().filter(|episode| episode.is_trial == trials);
        Vec::from_iter(own.map(|&Episode { step, total, .. }| [step as f64, total]))
    };
    let (exploring, trials) = (points(false), points(true));
    let window = (exploring.len() / 25).max(5);
    let mean = |last: usize| {
        let recent = &exploring[(last + 1).saturating_sub(window)..=last];
        [exploring[last][0], recent.iter().map(|point| point[1]).sum::<f64>() / recent.len() as f64]
    };
    let means = Vec::from_iter((0..exploring.len()).rev().step_by(window.div_ceil(10)).map(mean));
    let mut plot = blank(Axis::counting("steps").covering(0.0, record.steps as f64), Axis::linear("return"))
        .with(Layer::points(exploring).colour(Colour::Grey).named("while exploring"))
        .with(Layer::curves([means]).named(format!("mean of {window}")))
        .described("The return of each episode of training");
    if let Some(kept) = record.kept {
        plot = plot
            .with(Layer::points(trials).colour(Colour::Orange).marker(Marker::Triangle).named("trials"))
            .with(Layer::vertical(kept.step as f64).colour(Colour::Green).dashed().named("policy kept"));
    }
    Ok(plot)
}
