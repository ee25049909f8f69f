//! The categories that training saw.

use foldhash::HashMap;
use schuss_core::{Archive, Result};

use super::Answers;
use super::piece::Sparse;
use crate::{Cells, Column, GAP};

/// Labels with their shares of the training rows, commonest first. A gap is the empty label.
#[derive(Clone, Debug)]
pub(super) struct Levels {
    names: Vec<String>,
    shares: Vec<f64>,
    positions: HashMap<String, u32>,
}

impl Levels {
    fn new(names: Vec<String>, shares: Vec<f64>) -> Self {
        Self { positions: names.iter().cloned().zip(0..).collect(), names, shares }
    }

    /// One level that training did not see.
    pub fn newcomer(label: &str) -> Self {
        Self::new(vec![label.to_owned()], vec![0.0])
    }

    pub fn fit(column: &Column, answers: Answers<'_>) -> Self {
        let Cells::Labels { codes, levels } = column.cells() else { return Self::new(Vec::new(), Vec::new()) };
        let mut totals = vec![0.0; levels.len() + 1];
        codes
            .iter()
            .enumerate()
            .for_each(|(row, &code)| totals[levels.len().min(code as usize)] += answers.weight(row));
        let total: f64 = totals.iter().sum();
        let labels = levels.iter().map(String::as_str).chain([""]);
        let mut seen: Vec<(&str, f64)> = labels.zip(totals).filter(|(_, weight)| *weight > 0.0).collect();
        seen.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
        let (names, shares) = seen.into_iter().map(|(name, weight)| (name.to_owned(), weight / total)).unzip();
        Self::new(names, shares)
    }

    /// From labels with their numbers of rows, commonest first.
    pub fn counted(levels: Vec<(String, usize)>, rows: usize) -> Self {
        let (names, shares) = levels.into_iter().map(|(name, own)| (name, own as f64 / rows as f64)).unzip();
        Self::new(names, shares)
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// The labels as a person reads them.
    pub fn labels(&self) -> Vec<String> {
        self.names.iter().map(|name| if name.is_empty() { "missing".to_owned() } else { name.clone() }).collect()
    }

    /// The `most` commonest. The others are then as if never seen.
    pub fn commonest(&self, most: usize) -> Self {
        let kept = most.min(self.len());
        Self::new(self.names[..kept].to_vec(), self.shares[..kept].to_vec())
    }

    /// Each row's position among the levels, if it has one.
    pub fn positions(&self, column: &Column) -> Option<Vec<Option<u32>>> {
        let Cells::Labels { codes, levels } = column.cells() else { return None };
        let position = |code: u32| self.positions.get(if code == GAP { "" } else { &levels[code as usize] }).copied();
        if levels.len() > codes.len() {
            return Some(codes.iter().map(|&code| position(code)).collect());
        }
        let by_code: Vec<Option<u32>> = (0..levels.len() as u32).chain([GAP]).map(position).collect();
        Some(codes.iter().map(|&code| by_code[levels.len().min(code as usize)]).collect())
    }

    /// A feature for each level. With `average_unknown`, a row of any other level gets the levels'
    /// shares, so that a linear model gives it the average effect; otherwise it gets zeros.
    pub fn one_hot(&self, column: &Column, average_unknown: bool) -> Option<Sparse> {
        let mut features = Sparse::new(self.len());
        for position in self.positions(column)? {
            match position {
                None if average_unknown => features.push((0..).zip(self.shares.iter().copied())),
                known => features.push(known.map(|position| (position, 1.0))),
            }
        }
        Some(features)
    }

    pub fn save(&self, archive: Archive) -> Archive {
        archive.with_field("levels", &self.names).with_array("shares", self.shares.clone())
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let names: Vec<String> = archive.field("levels")?;
        let shares = archive.finite("shares", names.len())?.to_vec();
        Ok(Self::new(names, shares))
    }
}
