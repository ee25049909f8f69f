//! Who has rated, clicked or bought what.

use schuss_core::{Archive, Error, Result};

/// A number for some pairs of a user and an item, in order of user and then of item. Both are counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Interactions {
    item_count: usize,
    pub(super) starts: Vec<usize>,
    pub(super) items: Vec<u32>,
    pub(super) values: Vec<f32>,
}

impl Interactions {
    /// The greatest size of a value.
    pub const LARGEST: f32 = 1e9;

    /// User `u` has the `items` and `values` from `starts[u]` to `starts[u + 1]`. Each user's items must rise.
    pub fn new(item_count: usize, starts: Vec<usize>, items: Vec<u32>, values: Vec<f32>) -> Result<Self> {
        let spans = starts.first() == Some(&0) && starts.last() == Some(&items.len()) && starts.is_sorted();
        let rise = |span: &[usize]| items[span[0]..span[1]].is_sorted_by(|a, b| a < b);
        let known = items.iter().all(|&item| (item as usize) < item_count);
        if !(spans && known && items.len() == values.len() && starts.windows(2).all(rise)) {
            return Err(Error::data(format!("each user's items must be different, rising and below {item_count}")));
        }
        match values.iter().find(|value| !(0.0..=Self::LARGEST).contains(&value.abs())) {
            Some(value) => Err(Error::data(format!("a pair has the value {value}, but it must lie within ±1e9"))),
            None => Ok(Self { item_count, starts, items, values }),
        }
    }

    /// From each `(user, item, value)`, in any order. Of a repeated pair, the last counts.
    pub fn from_triples(
        users: usize,
        items: usize,
        triples: impl IntoIterator<Item = (u32, u32, f32)>,
    ) -> Result<Self> {
        let mut triples = Vec::from_iter(triples);
        triples.reverse();
        triples.sort_by_key(|&(user, item, _)| (user, item));
        triples.dedup_by_key(|&mut (user, item, _)| (user, item));
        if let Some((user, ..)) = triples.last().filter(|last| last.0 as usize >= users) {
            return Err(Error::data(format!("there is no user {user} among {users}, counted from 0")));
        }
        let starts = (0..=users).map(|user| triples.partition_point(|triple| (triple.0 as usize) < user)).collect();
        let (indices, values) = triples.iter().map(|&(_, item, value)| (item, value)).unzip();
        Self::new(items, starts, indices, values)
    }

    /// The number of users.
    pub fn users(&self) -> usize {
        self.starts.len() - 1
    }

    /// The number of items.
    pub fn items(&self) -> usize {
        self.item_count
    }

    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.items.len()
    }

    /// Whether there is no pair.
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// One user's items and values; none for a user beyond the last.
    pub fn of(&self, user: usize) -> (&[u32], &[f32]) {
        let span = if user < self.users() { self.starts[user]..self.starts[user + 1] } else { 0..0 };
        (&self.items[span.clone()], &self.values[span])
    }

    /// One user's items, each with its value.
    pub fn row(&self, user: usize) -> impl ExactSizeIterator<Item = (usize, f32)> + Clone {
        let (items, values) = self.of(user);
        items.iter().zip(values).map(|(&item, &value)| (item as usize, value))
    }

    /// Each `(user, item, value)` in order.
    pub fn iter(&self) -> impl Iterator<Item = (usize, usize, f32)> {
        (0..self.users()).flat_map(|user| self.row(user).map(move |(item, value)| (user, item, value)))
    }

    /// Every value in order.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The mean and the standard deviation of the values; 1 in place of a deviation of 0.
    pub fn mean_and_spread(&self) -> (f32, f32) {
        let (values, count) = (self.values.iter().map(|&value| f64::from(value)), self.len().max(1) as f64);
        let mean = values.clone().sum::<f64>() / count;
        let spread = (values.map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
        (mean as f32, if spread > 1e-15 { spread as f32 } else { 1.0 })
    }

    /// How many pairs each user has.
    pub fn user_counts(&self) -> Vec<u32> {
        self.starts.windows(2).map(|span| (span[1] - span[0]) as u32).collect()
    }

    /// How many pairs each item has.
    pub fn item_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.item_count];
        self.items.iter().for_each(|&item| counts[item as usize] += 1);
        counts
    }

    /// The pairs that `keep` accepts, given each one's place in the order and its item.
    #[must_use]
    pub fn filter(&self, keep: impl Fn(usize, usize) -> bool) -> Self {
        let (mut starts, mut items, mut values) = (vec![0], Vec::new(), Vec::new());
        for span in self.starts.windows(2) {
            for place in (span[0]..span[1]).filter(|&place| keep(place, self.items[place] as usize)) {
                items.push(self.items[place]);
                values.push(self.values[place]);
            }
            starts.push(items.len());
        }
        items.shrink_to_fit();
        values.shrink_to_fit();
        Self { item_count: self.item_count, starts, items, values }
    }

    /// The same pairs, each with the value 1.
    #[must_use]
    pub fn once_each(&self) -> Self {
        Self {
            item_count: self.item_count,
            starts: self.starts.clone(),
            items: self.items.clone(),
            values: vec![1.0; self.len()],
        }
    }

    /// The same pairs with users and items exchanged.
    #[must_use]
    pub fn transposed(&self) -> Self {
        let mut starts = vec![0];
        self.item_counts().iter().for_each(|&count| starts.push(starts[starts.len() - 1] + count as usize));
        let (mut next, mut users, mut values) = (starts.clone(), vec![0; self.len()], vec![0.0; self.len()]);
        self.iter().for_each(|(user, item, value)| {
            (users[next[item]], values[next[item]]) = (user as u32, value);
            next[item] += 1;
        });
        Self { item_count: self.users(), starts, items: users, values }
    }

    pub(super) fn save(&self, archive: Archive) -> Archive {
        (archive.with_array("pair_counts", self.user_counts()))
            .with_array("pair_items", self.items.clone())
            .with_array("pair_values", self.values.clone())
    }

    pub(super) fn load(archive: &Archive, item_count: usize) -> Result<Self> {
        let mut starts = vec![0];
        archive
            .array::<u32>("pair_counts")?
            .iter()
            .for_each(|&count| starts.push(starts[starts.len() - 1] + count as usize));
        Self::new(item_count, starts, archive.array("pair_items")?.to_vec(), archive.array("pair_values")?.to_vec())
            .map_err(|error| archive.inconsistent(error.message()))
    }
}
