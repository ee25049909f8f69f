//! A recommender that knows its users and items by their ids.

use std::path::Path;

use schuss_core::summary::Feedback;
use schuss_core::{Archive, Error, Result, Run};
use schuss_learn::recommend::{Hits, Interactions, Measured, Person, Ranker, TasteLearner};
use schuss_table::{Column, Table, shorten};

use super::ids::{load_texts, save_texts};
use super::{Dataset, Ids, Log, LogColumns, Strangers};

/// A [`Ranker`] with ids and titles: what `schuss recommend` saves.
#[derive(Clone, Debug)]
pub struct Recommender {
    ranker: Ranker,
    columns: LogColumns,
    ids: [Ids; 2],
    /// One for each item, or none.
    titles: Vec<String>,
    about: String,
}

impl Recommender {
    /// The name of this type in a model file.
    pub const KIND: &str = "recommender";

    /// Trains one learner on every pair, with no search and no test.
    pub fn fit(learner: &dyn TasteLearner, data: Dataset, run: &Run) -> Result<Self> {
        let taste = run.install(|| learner.fit(data.training(&data.pairs), run))?;
        Self::new(Ranker::new(taste, data.pairs.clone(), data.feedback)?, data, learner.name().replace('_', " "))
    }

    pub(super) fn new(mut ranker: Ranker, data: Dataset, about: String) -> Result<Self> {
        let Dataset { columns, ids, described: [_, items], .. } = data;
        if let Some(features) = items.features.filter(|_| ranker.item_counts().contains(&0)) {
            ranker = ranker.with_item_features(features)?;
        }
        Ok(Self { ranker, columns, ids, titles: items.titles, about })
    }

    /// The model over the numbers of [`users`](Self::users) and [`items`](Self::items).
    pub fn ranker(&self) -> &Ranker {
        &self.ranker
    }

    /// The same model, but its suggestions are the best predictions among all items.
    #[must_use]
    pub fn ranking_every_item(self) -> Self {
        Self { ranker: self.ranker.without_retriever(), ..self }
    }

    /// The columns of the log that it learnt from.
    pub fn columns(&self) -> &LogColumns {
        &self.columns
    }

    /// The model in words.
    pub fn about(&self) -> &str {
        &self.about
    }

    /// The users.
    pub fn users(&self) -> &Ids {
        &self.ids[0]
    }

    /// The items.
    pub fn items(&self) -> &Ids {
        &self.ids[1]
    }

    /// Each item's title, which may be empty; none at all if training had none.
    pub fn titles(&self) -> &[String] {
        &self.titles
    }

    /// The rating, probability of a like or preference for one pair. Either id may be unknown.
    pub fn predict(&self, user: &str, item: &str) -> f64 {
        self.ranker.predict(&self.ranker.person(self.users().find(user)), self.items().find(item)).into()
    }

    /// The prediction for the user and the item on each row.
    pub fn predict_columns(&self, users: &Column, items: &Column, run: &Run) -> Result<Vec<f64>> {
        if users.len() != items.len() {
            return Err(Error::data(format!("there are {} users for {} items", users.len(), items.len())));
        }
        let (users, items) = (self.users().find_all(users), self.items().find_all(items));
        let place = |number: &Option<u32>| number.map(|number| number as usize);
        let one = |(user, item)| f64::from(self.ranker.predict(&self.ranker.person(place(user)), place(item)));
        let blocks = users.chunks(4096).zip(items.chunks(4096));
        Ok(run.try_map(blocks, |(users, items)| Ok(Vec::from_iter(users.iter().zip(items).map(one))))?.concat())
    }

    /// The user's and the item's column of a table, by the names that they had in training.
    pub fn pair_columns<'a>(&self, table: &'a Table) -> Result<[&'a Column; 2]> {
        Ok([table.column(&self.columns.user)?, table.column(&self.columns.item)?])
    }

    /// Counts the rows of a user's and an item's column whose ids had no pair in training.
    pub fn notice(&self, columns: [&Column; 2], lines: &[usize], strangers: &mut [Strangers; 2]) {
        for (side, column) in columns.into_iter().enumerate() {
            let has_pairs = |number: u32| match side {
                0 => self.ranker.pairs().row(number as usize).len() > 0,
                _ => self.ranker.item_counts()[number as usize] > 0,
            };
            for (row, (number, &line)) in self.ids[side].find_all(column).iter().zip(lines).enumerate() {
                if !number.is_some_and(has_pairs) {
                    strangers[side].add(|| column.text(row), line);
                }
            }
        }
    }

    /// What to say of a user who had no pair in training.
    pub fn doubt_about(&self, user: &str) -> Option<String> {
        let number = self.users().find(user);
        let basis = match number {
            Some(number) if self.ranker.pairs().row(number).len() > 0 => return None,
            Some(_) => "is new, so the suggestions come from any features that training had, and from means",
            None => "is unknown, so the suggestions are those for an average user",
        };
        Some(format!("user {:?} {basis}", shorten(user, 40)))
    }

    /// The best `wanted` items for a user, who may be unknown, each with its prediction.
    pub fn suggest(&self, user: &str, wanted: usize) -> Result<Vec<(&str, f64)>> {
        self.suggest_to(&self.ranker.person(self.users().find(user)), wanted)
    }

    /// The same for someone who was [folded in](Self::fold_in).
    pub fn suggest_to(&self, person: &Person<'_>, wanted: usize) -> Result<Vec<(&str, f64)>> {
        Ok(self.named(self.ranker.suggest(std::slice::from_ref(person), wanted, &Run::new())?))
    }

    /// The `wanted` items most like a known one, each with its similarity.
    pub fn similar(&self, item: &str, wanted: usize) -> Result<Vec<(&str, f64)>> {
        Ok(self.named(self.ranker.similar(&[self.require_item(item)?], wanted)?))
    }

    fn named(&self, lists: Vec<Vec<(usize, f32)>>) -> Vec<(&str, f64)> {
        lists.concat().iter().map(|&(item, score)| (self.items().names()[item].as_str(), score.into())).collect()
    }

    /// The number of an item, given its id or else its whole title.
    pub fn require_item(&self, item: &str) -> Result<usize> {
        let by_title = || self.titles.iter().position(|title| !title.is_empty() && title == item);
        self.items().find(item).or_else(by_title).ok_or_else(|| {
            let (error, names) =
                (Error::data(format!("item {:?} is unknown", shorten(item, 80))), self.items().names());
            let part = item.to_lowercase();
            match self.titles.iter().position(|title| part.len() > 2 && title.to_lowercase().contains(&part)) {
                Some(near) => {
                    error.with_help(format!("did you mean {:?}, whose id is {:?}?", self.titles[near], names[near]))
                }
                None => error.suggesting(item, names.iter().chain(&self.titles).map(String::as_str)),
            }
        })
    }

    /// A new or known user with these further items and values, and those of the items that are unknown and so unused.
    pub fn fold_in<'a>(
        &self,
        user: Option<&str>,
        pairs: &[(&'a str, f32)],
        run: &Run,
    ) -> Result<(Person<'_>, Vec<&'a str>)> {
        let (mut known, mut unknown) = (Vec::new(), Vec::new());
        for &(item, value) in pairs {
            let (fits, wanted) = match self.ranker.feedback() {
                Feedback::Ratings => (value.abs() <= Interactions::LARGEST, "a rating within ±1e9"),
                Feedback::Likes => (value == 0.0 || value == 1.0, "0 or 1"),
                Feedback::Implicit => ((0.0..=Interactions::LARGEST).contains(&value), "a count from 0 to 1e9"),
            };
            match self.items().find(item) {
                _ if !fits => {
                    return Err(Error::data(format!("item {item:?} has {value}, but the model needs {wanted}")));
                }
                Some(number) => known.push((number, value)),
                None => unknown.push(item),
            }
        }
        Ok((self.ranker.fold_in(user.and_then(|user| self.users().find(user)), &known, run)?, unknown))
    }

    /// Scores the predictions for a log of new pairs, and lists of `k` items by how well they find its hits.
    pub fn evaluate(&self, mut log: Log, k: usize, run: &Run) -> Result<Measured> {
        // Unknown ids are numbered after the known ones.
        let mut ids = self.ids.clone();
        let numbers = [0, 1].map(|side| Vec::from_iter(log.ids[side].names().iter().map(|id| ids[side].add(id))));
        log.pairs.iter_mut().for_each(|pair| *pair = [0, 1].map(|side| numbers[side][pair[side] as usize]));
        log.ids = ids;
        let (data, feedback) = (Dataset::new(log, None, None, run)?, self.ranker.feedback());
        if feedback == Feedback::Likes && data.feedback != feedback {
            return Err(Error::data(format!(
                "{}: the model learnt from likes, so each rating must be 0 or 1",
                data.source
            )));
        }
        self.ranker.evaluate(&data.pairs, Hits::usual(self.ranker.pairs(), feedback, k.max(1)), run)
    }

    /// Writes a model file, replacing any older one only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.to_archive().write(path.as_ref())
    }

    /// Opens a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_archive(&Archive::read(path.as_ref())?).map_err(|error| error.within(path.as_ref().display()))
    }

    /// Everything that it knows.
    pub fn to_archive(&self) -> Archive {
        let [users, items] = self.ids.each_ref().map(Ids::to_archive);
        (Archive::new(Self::KIND).with_field("columns", &self.columns).with_field("about", &self.about)).with_parts([
            self.ranker.to_archive(),
            users,
            items,
            save_texts(&self.titles),
        ])
    }

    /// Reads what [`to_archive`](Self::to_archive) wrote.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        if archive.kind() != Self::KIND {
            return Err(Error::data("the model is not a recommender").with_help("train one with `schuss recommend`"));
        }
        let [ranker, users, items, titles] = archive.parts() else {
            return Err(archive.inconsistent("it should have four parts"));
        };
        let (ids, titles) = ([Ids::from_archive(users)?, Ids::from_archive(items)?], load_texts(titles)?);
        let ranker = Ranker::from_archive(ranker, ids[1].names().len())?;
        let sound = ranker.pairs().users() == ids[0].names().len() && [0, ids[1].names().len()].contains(&titles.len());
        archive.require(sound, "its ids or titles do not match its vectors")?;
        Ok(Self { ranker, columns: archive.field("columns")?, ids, titles, about: archive.field("about")? })
    }
}
