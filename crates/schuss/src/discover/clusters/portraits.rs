//! Each cluster in words.

use std::collections::HashSet;

use schuss_core::Run;
use schuss_core::summary::{Cluster, ClusterProfile, ClusterTrait, TypicalRow};
use schuss_table::{Column, Kind, Table, shorten};

use super::space::Space;
use super::traits::{Comparison, compare};
use super::{Members, topics};

const MOST_TRAITS: usize = 5;
/// A weaker trait does not set a cluster apart.
const LEAST_STRENGTH: f64 = 0.2;
const MOST_PROFILES: usize = 16;
const TYPICAL_ROWS: usize = 3;
const LONGEST_EXCERPT: usize = 200;

/// The clusters, without their silhouettes, and the profiles of the `features` that differ most between them.
pub(super) fn describe(
    table: &Table,
    features: &Table,
    space: &Space,
    members: &Members,
    run: &Run,
) -> (Vec<Cluster>, Vec<ClusterProfile>) {
    let sizes = members.sizes();
    let mut comparisons =
        run.map(features.columns().filter(|c| c.kind() != Kind::Text), |column| compare(column, members));
    let telling = |comparison: &Comparison| -> f64 {
        // Between counting rows and counting clusters, so that what marks a small cluster shows too.
        let weighed =
            |(own, &size): (&Option<ClusterTrait>, &usize)| Some(own.as_ref()?.strength * (size as f64).sqrt());
        comparison.traits.iter().zip(&sizes).filter_map(weighed).sum()
    };
    comparisons.sort_by(|a, b| telling(b).total_cmp(&telling(a)));
    let terms = match &space.documents {
        Some(documents) => topics::terms(&documents.words, &space.meanings(), members, run),
        None => vec![Vec::new(); members.count],
    };

    let mut nearest_first: Vec<usize> = (0..table.rows()).collect();
    nearest_first.sort_by(|&a, &b| members.distances[a].total_cmp(&members.distances[b]));
    let portrait = |(cluster, terms): (usize, Vec<String>)| {
        let mut traits: Vec<ClusterTrait> =
            comparisons.iter().filter_map(|each| each.traits[cluster].clone()).collect();
        traits.retain(|found| found.strength >= LEAST_STRENGTH);
        traits.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        // Columns that repeat each other, such as several with "no internet", would crowd out the rest.
        let mut said = HashSet::new();
        traits.retain(|found| said.insert((found.label.replacen(&found.column, "", 1), found.evidence.clone())));
        traits.truncate(MOST_TRAITS);
        let own = nearest_first.iter().copied().filter(|&row| members.clusters[row] as usize == cluster);
        let typical = (space.distinct(own, TYPICAL_ROWS).into_iter())
            .map(|row| TypicalRow { line: table.lines()[row], excerpt: excerpt(table, space, &traits, row) });
        let (name, description) = wording(&terms, &traits, members.count);
        Cluster { rows: sizes[cluster], name, description, typical: typical.collect(), traits, terms, silhouette: None }
    };
    let mut clusters = run.map(terms.into_iter().enumerate(), portrait);
    tell_names_apart(&mut clusters);
    (clusters, comparisons.into_iter().take(MOST_PROFILES).map(|comparison| comparison.profile).collect())
}

/// A name and a sentence.
fn wording(terms: &[String], traits: &[ClusterTrait], clusters: usize) -> (String, String) {
    let stated = traits.iter().take(4).map(|found| format!("{} ({})", found.label, found.evidence));
    let about = (!terms.is_empty()).then(|| format!("about {}", terms.join(", ")));
    let sentence = about.into_iter().chain(stated).collect::<Vec<_>>().join("; ");
    match terms {
        [_, ..] => (terms[..terms.len().min(3)].join(", "), sentence),
        _ if !traits.is_empty() => (labels(traits, 2), sentence),
        _ if clusters == 1 => ("all rows".to_owned(), "there is no other cluster to differ from".to_owned()),
        _ => ("unremarkable".to_owned(), "no one column sets it apart from the other rows".to_owned()),
    }
}

fn labels(traits: &[ClusterTrait], most: usize) -> String {
    traits.iter().take(most).map(|found| found.label.as_str()).collect::<Vec<_>>().join(", ")
}

/// Gives one more trait to each name that two segments share.
fn tell_names_apart(clusters: &mut [Cluster]) {
    let names: Vec<String> = clusters.iter().map(|cluster| cluster.name.clone()).collect();
    for cluster in clusters.iter_mut().filter(|cluster| cluster.terms.is_empty() && cluster.traits.len() > 2) {
        if names.iter().filter(|name| **name == cluster.name).count() > 1 {
            cluster.name = labels(&cluster.traits, 3);
        }
    }
}

/// A document's start, or a row's id and its cells in the columns of the `traits`.
fn excerpt(table: &Table, space: &Space, traits: &[ClusterTrait], row: usize) -> String {
    let parts: Vec<String> = match space.is_text() {
        true => (space.data.features().columns().filter(|column| !column.is_gap(row)))
            .map(|column| column.text(row).split_whitespace().take(LONGEST_EXCERPT).collect::<Vec<_>>().join(" "))
            .collect(),
        false => {
            let id = table.columns().find(|column| column.kind() == Kind::Id);
            let cell = |column: &Column| {
                let value = if column.is_gap(row) { "missing".to_owned() } else { column.text(row) };
                format!("{} {}", shorten(column.name(), 40), shorten(&value, 30))
            };
            id.into_iter()
                .chain(traits.iter().take(4).filter_map(|found| table.column(&found.column).ok()))
                .map(cell)
                .collect()
        }
    };
    shorten(&parts.join(if space.is_text() { " · " } else { ", " }), LONGEST_EXCERPT)
}
