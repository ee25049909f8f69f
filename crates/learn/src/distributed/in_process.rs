//! A cluster without a network.

use std::sync::{Mutex, PoisonError};

use schuss_core::{Result, Rows, Run};

use super::{Cluster, Partition, Partitions, Site, merge};

/// Partitions that are dealt out to sites in this process, to try distributed learning with.
pub struct InProcess<'a> {
    /// For each site its partitions' numbers, first rows and rows.
    shares: Vec<Vec<(usize, usize, Rows<'a>)>>,
    sites: Mutex<Vec<Site>>,
}

impl<'a> InProcess<'a> {
    /// Deals the partitions that have rows to at most so many `sites`.
    pub fn new(partitions: Vec<Rows<'a>>, sites: usize) -> Self {
        let (mut shares, mut first) = (vec![Vec::new(); sites.max(1)], 0);
        for (number, rows) in partitions.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            first += rows.len();
            shares[number % sites.max(1)].push((number, first - rows.len(), rows));
        }
        shares.retain(|share| !share.is_empty());
        Self { shares, sites: Mutex::default() }
    }

    /// Replaces the sites by new ones, as after the loss of a machine.
    pub fn forget(&self) {
        self.sites.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

impl Partitions for Vec<(usize, usize, Rows<'_>)> {
    fn each(&self, work: &mut (dyn FnMut(Partition<'_>) -> Result<()> + Send)) -> Result<()> {
        self.iter().try_for_each(|&(number, first, ref rows)| work(Partition { number, first, rows }))
    }
}

impl Cluster for InProcess<'_> {
    fn ask(&self, question: Vec<u8>) -> Result<Vec<u8>> {
        let mut sites = self.sites.lock().unwrap_or_else(PoisonError::into_inner);
        sites.resize_with(self.shares.len(), Site::default);
        let each = sites.iter_mut().zip(&self.shares).map(|(site, share)| site.answer(&question, share, &Run::new()));
        let answers: Vec<Vec<u8>> = each.collect::<Result<_>>()?;
        merge(&question, &Vec::from_iter(answers.iter().map(Vec::as_slice)))
    }
}
