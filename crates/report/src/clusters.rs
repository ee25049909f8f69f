//! The clusters of a table, for a terminal.

use schuss_core::summary::{Cluster, ClusterSummary, FindingKind, Verdict};

use crate::screen::{Ink, Screen};
use crate::wording::{self, counted, percent};
use crate::{Context, Report};

const MOST_CLUSTERS: usize = 12;
const MOST_TRAITS: usize = 3;

impl Report for ClusterSummary {
    fn terminal(&self, context: &Context) -> String {
        let mut screen = Screen::new(context);
        screen.heading(&format!("{} in {}", counted(self.clusters.len(), "cluster"), subject(self)));
        screen.gap();
        let ink = if self.choice.verdict == Verdict::NoGroups { Ink::Alarm } else { Ink::Label };
        screen.entry("Verdict", ink, &self.choice.message);
        for (number, cluster) in self.clusters.iter().enumerate().take(MOST_CLUSTERS) {
            screen.gap();
            let mut heading = size(self, cluster);
            match (&cluster.terms[..], &cluster.traits[..]) {
                ([], []) => heading += &format!(": {}", cluster.description),
                ([], _) => {}
                (terms, _) => heading += &format!(", about {}", terms.join(", ")),
            }
            screen.entry(&number.to_string(), Ink::Label, &heading);
            for found in cluster.traits.iter().take(if self.documents { 1 } else { MOST_TRAITS }) {
                screen.entry("", Ink::Plain, &format!("{} ({})", found.label, found.evidence));
            }
            if let Some(typical) = cluster.typical.first().filter(|_| self.documents) {
                let start = typical.excerpt.chars().take(110).collect::<String>();
                let cut = if start.len() < typical.excerpt.len() { "…" } else { "" };
                screen.entry("", Ink::Plain, &format!("Typical, line {}: {start}{cut}", typical.line));
            }
        }
        screen.gap();
        if let hidden @ 1.. = self.clusters.len().saturating_sub(MOST_CLUSTERS) {
            screen.entry("", Ink::Plain, &format!("({} in the report)", counted(hidden, "smaller cluster")));
            screen.gap();
        }
        let findings: Vec<_> = self.findings.iter().filter(|finding| finding.kind != FindingKind::NoGroups).collect();
        screen.few_findings(&findings, context);
        screen.gap();
        screen.files(context);
        screen.finish()
    }

    fn html(&self, context: &Context) -> String {
        crate::page::clusters::html(self, context)
    }
}

/// "344 rows of penguins.csv, by 7 columns".
pub fn subject(summary: &ClusterSummary) -> String {
    let used: Vec<String> = summary.columns.iter().filter(|column| column.used).map(|c| c.name.clone()).collect();
    let by = if summary.documents {
        format!("the words of {}", wording::names(&used))
    } else {
        counted(used.len(), "column")
    };
    format!("{} of {}, by {by}", counted(summary.rows, "row"), wording::source(&summary.source))
}

/// "152 rows (44%)".
pub fn size(summary: &ClusterSummary, cluster: &Cluster) -> String {
    format!("{} ({})", counted(cluster.rows, "row"), percent(cluster.rows as f64 / summary.rows as f64))
}
