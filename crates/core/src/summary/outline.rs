//! A decision tree in words.

use std::fmt;

use serde::Serialize;

use super::count;

/// A node of a tree with everything below it. It prints as indented text.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Outline {
    /// The column that it asks about, or at a leaf the answer.
    pub text: String,
    /// How many training rows reached it.
    pub rows: usize,
    /// Each child with its condition on that column, such as "≤ 3.5"; none at a leaf.
    pub branches: Vec<(String, Outline)>,
}

impl Outline {
    fn write(&self, f: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        for (i, (condition, child)) in self.branches.iter().enumerate() {
            let (twig, trunk) = if i + 1 < self.branches.len() { ("├─", "│  ") } else { ("└─", "   ") };
            let answer = if child.branches.is_empty() { format!(": {}", child.text) } else { String::new() };
            writeln!(f, "{indent}{twig} {} {condition}{answer}  [{}]", self.text, count(child.rows))?;
            child.write(f, &format!("{indent}{trunk}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Outline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let answer = if self.branches.is_empty() { format!(": {}", self.text) } else { String::new() };
        writeln!(f, "all rows{answer}  [{}]", count(self.rows))?;
        self.write(f, "")
    }
}
