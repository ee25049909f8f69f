//! Worlds of squares: the course's rover, and any map.

use schuss_core::{Error, Result};

use crate::{Mdp, Outcome, Walk};

/// One square of a [`GridWorld`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    /// Open ground.
    Floor,
    /// Open ground where an episode may begin.
    Start,
    /// What cannot be entered.
    Wall,
    /// Where any action collects this reward and ends the episode.
    Exit(f64),
}

/// A map on which an agent moves a square at a time. States are the squares, row by row from the top left.
///
/// As in the course, a reward belongs to the square that the agent acts in, so an exit's value is its reward.
#[derive(Clone, Debug)]
pub struct GridWorld {
    cells: Vec<Cell>,
    columns: usize,
    moves: &'static [[isize; 2]],
    mdp: Mdp,
}

impl GridWorld {
    /// A world from lines of squares with spaces between: `.` for floor, `S` for a start, `#` for a wall,
    /// and a number for an exit. Without an `S`, episodes begin on any square but a wall.
    ///
    /// The actions are left, right, up and down, and each on open ground earns `step_reward`. With the chance
    /// `misstep` the agent slips to one side or the other. A move into a wall or off the map goes nowhere.
    pub fn new(map: &str, step_reward: f64, misstep: f64) -> Result<Self> {
        let (mut cells, mut columns) = (Vec::new(), None);
        for (number, line) in (1..).zip(map.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let at_line = |error: Error| error.within(format!("line {number} of the map"));
            let row = line.split_whitespace().map(cell).collect::<Result<Vec<_>>>().map_err(at_line)?;
            let (given, needed) = (row.len(), *columns.get_or_insert(row.len()));
            if given != needed {
                return Err(at_line(Error::data(format!("it has {given} squares, but the first has {needed}"))));
            }
            cells.extend(row);
        }
        Self::of(cells, columns.unwrap_or(0), &[[-1, 0], [1, 0], [0, -1], [0, 1]], step_reward, misstep)
    }

    /// The course's Mars rover: six squares in a row, with 100 at the left end and 40 at the right.
    /// The actions are left and right, and with the chance `misstep` it goes the other way.
    pub fn rover(misstep: f64) -> Result<Self> {
        let cells = [&[Cell::Exit(100.0)][..], &[Cell::Floor; 4], &[Cell::Exit(40.0)]].concat();
        Self::of(cells, 6, &[[-1, 0], [1, 0]], 0.0, misstep)
    }

    fn of(cells: Vec<Cell>, columns: usize, moves: &'static [[isize; 2]], reward: f64, misstep: f64) -> Result<Self> {
        if !(0.0..=1.0).contains(&misstep) {
            return Err(Error::usage(format!("misstep must be a chance from 0 to 1, but it is {misstep}")));
        }
        let squares = |wanted: fn(Cell) -> bool| Vec::from_iter((0..cells.len()).filter(|&at| wanted(cells[at])));
        let choices = [squares(|cell| cell == Cell::Start), squares(|cell| cell != Cell::Wall)];
        let starts = choices.into_iter().find(|starts| !starts.is_empty());
        let starts = starts.ok_or_else(|| Error::data("the map has no square to stand on"))?;
        let moved = |from: usize, [across, down]: [isize; 2]| {
            let column = (from % columns).checked_add_signed(across).filter(|&column| column < columns);
            let to = column.zip((from / columns).checked_add_signed(down)).map(|(column, row)| row * columns + column);
            to.filter(|&to| cells.get(to).is_some_and(|&cell| cell != Cell::Wall)).unwrap_or(from)
        };
        let outcomes = |state: usize, action: usize| {
            let [across, down] = moves[action];
            let slips = if moves.len() == 2 { [[-across, 0]; 2] } else { [[down, across], [-down, -across]] };
            let ways = [(1.0 - misstep, moves[action]), (misstep / 2.0, slips[0]), (misstep / 2.0, slips[1])];
            match cells[state] {
                Cell::Exit(reward) => vec![Outcome { probability: 1.0, next: None, reward }],
                Cell::Wall => vec![Outcome { probability: 1.0, next: None, reward: 0.0 }],
                _ => {
                    ways.map(|(probability, way)| Outcome { probability, next: Some(moved(state, way)), reward }).into()
                }
            }
        };
        let mdp = Mdp::new(cells.len(), moves.len(), outcomes)?.starting_in(starts)?;
        Ok(Self { cells, columns, moves, mdp })
    }

    /// Its rules, to be solved exactly.
    pub fn mdp(&self) -> &Mdp {
        &self.mdp
    }

    /// The world as an environment, to be learnt by trying.
    pub fn environment(&self) -> Walk {
        self.mdp.environment()
    }

    /// The squares, row by row.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// The number of squares in a row.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// An arrow for each action.
    pub fn arrows(&self) -> &'static [&'static str] {
        &["←", "→", "↑", "↓"][..self.moves.len()]
    }
}

fn cell(word: &str) -> Result<Cell> {
    match (word, word.parse()) {
        (".", _) => Ok(Cell::Floor),
        ("S", _) => Ok(Cell::Start),
        ("#", _) => Ok(Cell::Wall),
        (_, Ok(reward)) => Ok(Cell::Exit(reward)),
        _ => Err(Error::data(format!("{word:?} is no square"))
            .with_help("write . for floor, S for a start, # for a wall or an exit's reward, with spaces between")),
    }
}
