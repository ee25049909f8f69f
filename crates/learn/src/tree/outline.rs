//! A tree in words, for printing and drawing.

use schuss_core::summary::{Outline, figure, percent};
use schuss_core::{FeatureName, Result};

use super::Forest;
use super::grove::{GAP_POSITION, Node, Rule, contains};
use crate::link::likeliest;

impl Forest {
    /// One tree down to `depth` splits (at most 64). Features and classes that have no name are numbered.
    pub fn outline(&self, tree: usize, depth: usize, features: &[FeatureName], classes: &[String]) -> Result<Outline> {
        let nodes = self.nodes_of(tree)?;
        Ok(Describer { forest: self, nodes, features, classes }.node(0, depth.min(64)))
    }
}

struct Describer<'a> {
    forest: &'a Forest,
    nodes: &'a [Node],
    features: &'a [FeatureName],
    classes: &'a [String],
}

impl Describer<'_> {
    fn node(&self, at: usize, depth: usize) -> Outline {
        let (node, mut branches) = (&self.nodes[at], Vec::new());
        let text = match (node.split(), node.leaf()) {
            (_, Some(leaf)) => self.answer(leaf),
            (Some((column, left)), _) if depth > 0 => {
                branches = self
                    .conditions(&node.rule, column)
                    .into_iter()
                    .zip([left, left + 1].map(|child| self.node(child, depth - 1)))
                    .collect();
                self.features.get(column).map_or(format!("x{column}"), |feature| feature.name.clone())
            }
            _ => "…".to_owned(),
        };
        Outline { text, rows: node.rows as usize, branches }
    }

    fn answer(&self, leaf: f64) -> String {
        if self.forest.targets > 1 {
            return Vec::from_iter(self.forest.shares_of(leaf).iter().map(|&number| figure(number))).join(", ");
        } else if self.forest.classes.is_none() {
            return figure(leaf);
        }
        let (shares, class) = (self.forest.shares_of(leaf), likeliest(self.forest.shares_of(leaf)));
        format!(
            "{} ({})",
            self.classes.get(class).map_or(format!("class {class}"), String::clone),
            percent(shares[class])
        )
    }

    /// What the rows of each child have in the column.
    fn conditions(&self, rule: &Rule, column: usize) -> [String; 2] {
        let feature = self.features.get(column);
        let or_gap =
            |goes: bool| if goes && feature.is_some_and(|feature| feature.has_gaps) { " or missing" } else { "" };
        match rule {
            Rule::AtMost { threshold: f64::INFINITY, .. } => ["is present".to_owned(), "is missing".to_owned()],
            Rule::AtMost { threshold, gap_left, .. } => {
                // Twelve digits hide the rounding in a midpoint, and still tell timestamps apart.
                let threshold: f64 = format!("{threshold:.11e}").parse().unwrap_or(*threshold);
                [format!("≤ {threshold}{}", or_gap(*gap_left)), format!("> {threshold}{}", or_gap(!gap_left))]
            }
            Rule::Among { set, .. } => [true, false].map(|left| {
                let name = |&value: &f64| {
                    feature
                        .and_then(|feature| feature.levels.get(value as usize))
                        .map_or(value.to_string(), String::clone)
                };
                let own = self.forest.grove.categories[column]
                    .iter()
                    .enumerate()
                    .filter(|(bin, _)| contains(set, *bin) == left);
                let names: Vec<String> = own.map(|(_, value)| name(value)).collect();
                match &names[..] {
                    [] => "is anything else".to_owned(),
                    _ => format!("is {}{}", names.join(", "), or_gap(contains(set, GAP_POSITION) == left)),
                }
            }),
            Rule::Leaf(_) => Default::default(),
        }
    }
}
