//! A log with each pair once, and what is known of its users and items.

use std::sync::Arc;

use schuss_core::summary::{Feedback, Finding, FindingKind, count};
use schuss_core::{Result, Run};
use schuss_learn::recommend::{Interactions, Training};
use schuss_workflow::diagnose::agreeing;

use super::details::Described;
use super::{Details, Ids, Log, LogColumns};

/// Everything that a recommender learns from.
///
/// Of a repeated pair, the latest rating counts: the last by time, or else in the log. Implicit feedback adds up.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) source: String,
    pub(super) columns: LogColumns,
    pub(super) feedback: Feedback,
    pub(super) ids: [Ids; 2],
    pub(super) described: [Described; 2],
    pub(super) pairs: Arc<Interactions>,
    /// For each pair the time of its rating, or of its first implicit row; empty without times.
    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    pub(super) times: Vec<f64>,
    pub(super) findings: Vec<Finding>,
}

impl Dataset {
    /// Joins a log to the tables of its `users` and `items`. Those with no pair in the log count too.
    pub fn new(mut log: Log, users: Option<&Details>, items: Option<&Details>, run: &Run) -> Result<Self> {
        let mut described = <[Described; 2]>::default();
        for (side, details) in [users, items].into_iter().enumerate() {
            if let Some(details) = details {
                described[side] = details.describe(&mut log.ids[side], run)?;
                log.findings.append(&mut described[side].findings);
            }
        }
        let (pairs, times) = merged(&log, run)?;
        let feedback = match log.columns.rating {
            None => Feedback::Implicit,
            Some(_) if pairs.values().iter().all(|&value| value == 0.0 || value == 1.0) => Feedback::Likes,
            Some(_) => Feedback::Ratings,
        };
        if let repeats @ 1.. = log.pairs.len() - pairs.len() {
            let rule = match (feedback, times.is_empty()) {
                (Feedback::Implicit, _) => "They add up",
                (_, true) => "The last rating in the file counts",
                (_, false) => "The latest rating counts",
            };
            let repeat = agreeing(repeats, "row repeats", "rows repeat");
            let message = format!("{} {repeat} a pair of a user and an item. {rule}.", count(repeats));
            log.findings.push(Finding::note(FindingKind::Duplicates, message));
        }
        let Log { source, columns, ids, findings, .. } = log;
        Ok(Self { source, columns, feedback, ids, described, pairs: Arc::new(pairs), times, findings })
    }

    /// The pairs.
    pub fn pairs(&self) -> &Interactions {
        &self.pairs
    }

    /// What the reader noticed.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// These users' and items' features, with some `pairs` of them.
    pub fn training<'a>(&'a self, pairs: &'a Interactions) -> Training<'a> {
        let [user_features, item_features] = self.described.each_ref().map(|side| side.features.as_ref());
        Training { pairs, feedback: self.feedback, user_features, item_features }
    }
}

fn merged(log: &Log, run: &Run) -> Result<(Interactions, Vec<f64>)> {
    let mut next = vec![0; log.ids[0].names().len() + 1];
    log.pairs.iter().for_each(|&[user, _]| next[user as usize + 1] += 1);
    (1..next.len()).for_each(|user| next[user] += next[user - 1]);
    let (spans, mut order) = (next.clone(), vec![[0_u32; 2]; log.pairs.len()]);
    for (row, &[user, item]) in (0..).zip(&log.pairs) {
        order[next[user as usize]] = [item, row];
        next[user as usize] += 1;
    }
    let (mut starts, mut times) = (vec![0], Vec::with_capacity(log.times.len()));
    let (mut items, mut values) = (Vec::with_capacity(order.len()), Vec::with_capacity(order.len()));
    let time = |row: usize| log.times.get(row).copied();
    for span in spans.windows(2) {
        run.check()?;
        let own = &mut order[span[0]..span[1]];
        own.sort_unstable_by_key(|&[item, row]| u64::from(item) << 32 | u64::from(row));
        for repeats in own.chunk_by(|a, b| a[0] == b[0]) {
            let (rows, first) = (repeats.iter().map(|entry| entry[1] as usize), repeats[0][1] as usize);
            let (row, value) = if log.columns.rating.is_some() {
                let latest = rows.fold(first, |best, row| if time(row) >= time(best) { row } else { best });
                (latest, log.values[latest])
            } else {
                let earliest = rows.clone().fold(first, |best, row| if time(row) < time(best) { row } else { best });
                (earliest, (rows.map(|row| f64::from(log.values[row])).sum::<f64>() as f32).min(Interactions::LARGEST))
            };
            items.push(repeats[0][0]);
            values.push(value);
            times.extend(time(row));
        }
        starts.push(items.len());
    }
    Ok((Interactions::new(log.ids[1].names().len(), starts, items, values)?, times))
}
