//! `schuss cluster`.

use clap::Args;
use schuss::Result;
use schuss::discover::{ClusterBy, FindClusters};

use crate::args::one_of;
use crate::console::Console;
use crate::learning::{Learning, discover};

#[derive(Args)]
pub struct Cluster {
    /// How many clusters to make [default: the number that fits best]
    #[arg(long, short = 'k', value_name = "K", value_parser = clap::value_parser!(u16).range(1..=FindClusters::MOST_CLUSTERS as i64))]
    clusters: Option<u16>,
    /// Compare rows by their numbers, categories and dates, or by their words [default: text, if that is most of the table]
    #[arg(long, value_parser = one_of(ClusterBy::ALL, ClusterBy::name))]
    by: Option<ClusterBy>,
    #[command(flatten)]
    learning: Learning,
}

pub fn run(args: &Cluster, console: &Console) -> Result<()> {
    let job = FindClusters { clusters: args.clusters.map(usize::from), by: args.by };
    discover(&args.learning, console, |file, run| job.fit_file(file, run))
}
