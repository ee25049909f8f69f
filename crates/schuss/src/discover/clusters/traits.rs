//! What one column says of each cluster, in its own units.

use schuss_core::summary::{ClusterProfile, ClusterTrait, count, percent};
use schuss_table::{Cells, Column, date_text, shorten};

use super::Members;

const LONGEST_NAME: usize = 40;

/// One column's profile, and for each cluster the strongest thing that it says.
pub(super) struct Comparison {
    pub profile: ClusterProfile,
    pub traits: Vec<Option<ClusterTrait>>,
}

/// A trait's label, evidence and strength.
type Claim = (String, String, f64);

pub(super) fn compare(column: &Column, members: &Members) -> Comparison {
    let (name, sizes) = (shorten(column.name(), LONGEST_NAME), members.sizes());
    let (profile, claims) = match column.cells() {
        Cells::Numbers(values) | Cells::Dates(values) if !is_flag(values) => {
            amounts(column, values, &name, members, &sizes)
        }
        _ => categories(column, &name, members, &sizes),
    };
    let stated =
        |(label, evidence, strength)| ClusterTrait { column: column.name().to_owned(), label, evidence, strength };
    Comparison { profile, traits: claims.into_iter().map(|claim| claim.map(stated)).collect() }
}

fn is_flag(values: &[f64]) -> bool {
    let mut present = values.iter().filter(|value| !value.is_nan());
    let first = present.next();
    let second = present.find(|&value| Some(value) != first);
    present.all(|value| Some(value) == first || Some(value) == second)
}

fn strongest(claims: impl IntoIterator<Item = Option<Claim>>) -> Option<Claim> {
    claims.into_iter().flatten().reduce(|best, next| if next.2 > best.2 { next } else { best })
}

/// The shares of a cluster's `size` rows and of the `others` that have some value.
fn shares(inside: usize, size: usize, everywhere: usize, others: usize) -> Option<(f64, f64)> {
    (size > 0 && others > 0).then(|| (inside as f64 / size as f64, (everywhere - inside) as f64 / others as f64))
}

fn share_claim(name: &str, value: &str, (inside, outside): (f64, f64)) -> Claim {
    let evidence = format!("{} against {}", percent(inside), percent(outside));
    if inside >= outside {
        return (format!("{name}: {value}"), evidence, inside - outside);
    }
    // What a cluster is says more than what it is not.
    let how_often = if inside == 0.0 {
        "never"
    } else if inside < 0.25 {
        "seldom"
    } else {
        "less often"
    };
    (format!("{name}: {how_often} {value}"), evidence, 0.7 * (outside - inside))
}

fn categories(column: &Column, name: &str, members: &Members, sizes: &[usize]) -> (ClusterProfile, Vec<Option<Claim>>) {
    let rows = column.len();
    let mut order: Vec<usize> = (0..rows).collect();
    order.sort_by_key(|&row| column.key(row));
    let mut levels: Vec<&[usize]> = order.chunk_by(|&a, &b| column.key(a) == column.key(b)).collect();
    levels.sort_by_key(|level| std::cmp::Reverse(level.len()));
    let label = |level: &[usize]| match column.is_gap(level[0]) {
        true => "missing".to_owned(),
        false => shorten(&column.text(level[0]), LONGEST_NAME),
    };
    // For each cluster: its commonest level, and those that it has most and least often beside the others.
    let mut picks = vec![[(f64::NEG_INFINITY, 0, (0.0, 0.0)); 3]; members.count];
    for (number, level) in levels.iter().enumerate() {
        let mut counts = vec![0; members.count];
        level.iter().for_each(|&row| counts[members.clusters[row] as usize] += 1);
        for ((picks, inside), &size) in picks.iter_mut().zip(counts).zip(sizes) {
            let own = inside as f64 / size.max(1) as f64;
            let both = shares(inside, size, level.len(), rows - size).unwrap_or((own, own));
            for (pick, score) in picks.iter_mut().zip([both.0, both.0 - both.1, both.1 - both.0]) {
                *pick = if score > pick.0 { (score, number, both) } else { *pick };
            }
        }
    }
    let with_share = |level: &[usize], share| format!("{} ({})", label(level), percent(share));
    let profile = ClusterProfile {
        column: column.name().to_owned(),
        overall: with_share(levels[0], levels[0].len() as f64 / rows as f64),
        values: picks.iter().map(|[(share, level, _), ..]| with_share(levels[*level], *share)).collect(),
        contrasts: picks.iter().map(|[(.., (inside, outside)), ..]| (inside - outside).max(0.0)).collect(),
    };
    let claim = |&(_, level, both): &(f64, usize, _)| Some(share_claim(name, &label(levels[level]), both));
    (profile, picks.iter().map(|picks| strongest(picks[1..].iter().map(claim))).collect())
}

fn amounts(
    column: &Column,
    values: &[f64],
    name: &str,
    members: &Members,
    sizes: &[usize],
) -> (ClusterProfile, Vec<Option<Claim>>) {
    let mut cells: Vec<(f64, u32)> =
        values.iter().copied().zip(members.clusters.iter().copied()).filter(|cell| !cell.0.is_nan()).collect();
    cells.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (all, mut each): (Vec<f64>, _) = (cells.iter().map(|cell| cell.0).collect(), vec![Vec::new(); members.count]);
    cells.iter().for_each(|&(value, cluster)| each[cluster as usize].push(value));
    let units = Units::of(column, &all);

    let (mut shown, mut contrasts, mut claims) = (Vec::new(), Vec::new(), Vec::new());
    for (own, &size) in each.iter().zip(sizes) {
        let gaps = shares(size - own.len(), size, values.len() - all.len(), values.len() - size);
        let gaps = gaps.map(|both| share_claim(name, "missing", both));
        let (contrast, claim) = contrast(own, &all, name, &units).unzip();
        // A claim about the values holds only for the rows that have one.
        let claim =
            claim.map(|(label, evidence, strength)| (label, evidence, strength * own.len() as f64 / size as f64));
        shown.push(if own.is_empty() { "missing".to_owned() } else { units.show(quantile(own, 0.5)) });
        contrasts.push(contrast.unwrap_or(0.0));
        claims.push(strongest([claim, gaps]));
    }
    let overall = units.show(quantile(&all, 0.5));
    (ClusterProfile { column: column.name().to_owned(), overall, values: shown, contrasts }, claims)
}

/// How a cluster's `own` values stand among `all`, both rising: the chance that one is above
/// another cluster's, less the chance that it is below.
fn contrast(own: &[f64], all: &[f64], name: &str, units: &Units) -> Option<(f64, Claim)> {
    let (size, others) = (own.len() as f64, (all.len() - own.len()) as f64);
    if size == 0.0 || others == 0.0 {
        return None;
    }
    let below = |value: f64| (all.partition_point(|&x| x < value) - own.partition_point(|&x| x < value)) as f64;
    let up_to = |value: f64| (all.partition_point(|&x| x <= value) - own.partition_point(|&x| x <= value)) as f64;
    let contrast = own.iter().map(|&value| below(value) + up_to(value) - others).sum::<f64>() / (size * others);

    let (low, high) = (quantile(own, 0.1), quantile(own, 0.9));
    let (lower, higher) = (below(low) / others, 1.0 - up_to(high) / others);
    // A middle cluster is neither above the others nor below them, but few of them are in its range.
    let in_the_middle = lower + higher - 0.3;
    if in_the_middle > contrast.abs() && lower.min(higher) > 0.15 {
        let evidence = format!("mostly {}", units.range(low, high));
        return Some((contrast, (format!("middling {name}"), evidence, in_the_middle)));
    }
    let (median, their_median) = (quantile(own, 0.5), all[all.partition_point(|&value| up_to(value) < others / 2.0)]);
    let mean = |values: &[f64]| values.iter().map(|value| value / values.len() as f64).sum::<f64>();
    let evidence = match [median, their_median].map(|value| units.show(value)) {
        [ours, theirs] if ours != theirs => format!("median {ours} against {theirs}"),
        _ => {
            let theirs = mean(all) + (mean(all) - mean(own)) * size / others;
            format!("mean {} against {}", units.show(mean(own)), units.show(theirs))
        }
    };
    let words = if units.is_date { ["early", "late"] } else { ["low", "high"] };
    Some((contrast, (format!("{} {name}", words[usize::from(contrast > 0.0)]), evidence, contrast.abs())))
}

fn quantile(rising: &[f64], share: f64) -> f64 {
    rising[((rising.len() - 1) as f64 * share).round() as usize]
}

/// How a column's values are written: to the digits in which its rows differ, however far from zero they are.
struct Units {
    is_date: bool,
    spread: f64,
}

impl Units {
    fn of(column: &Column, rising: &[f64]) -> Self {
        let spread = |edge: f64| quantile(rising, 1.0 - edge) - quantile(rising, edge);
        let spread = [0.25, 0.02, 0.0].map(spread).into_iter().find(|&spread| spread > 0.0).unwrap_or(1.0);
        Self { is_date: matches!(column.cells(), Cells::Dates(_)), spread }
    }

    fn show(&self, value: f64) -> String {
        const DAY: f64 = 86_400.0;
        if self.is_date {
            return date_text(if self.spread > 10.0 * DAY { (value / DAY).floor() * DAY } else { value });
        }
        let decimals = (2.0 - self.spread.log10().floor()).max(0.0) as usize;
        match value.abs() {
            size if decimals > 9 || size >= 1e15 => format!("{value:.3e}"),
            size if size >= 1e4 && decimals == 0 => {
                format!("{}{}", if value < 0.0 { "-" } else { "" }, count(size.round() as usize))
            }
            _ => format!("{value:.decimals$}").parse::<f64>().map_or(value, |rounded| rounded + 0.0).to_string(),
        }
    }

    fn range(&self, low: f64, high: f64) -> String {
        let (low, high) = (self.show(low), self.show(high));
        if low == high { low } else { format!("{low} to {high}") }
    }
}
