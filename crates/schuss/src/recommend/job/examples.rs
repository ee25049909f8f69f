//! Some suggestions and neighbours, for a person to judge the model by.

use schuss_core::summary::{ItemExample, ScoredItem, UserExample};
use schuss_core::{Result, Run};

use crate::recommend::Recommender;

const LISTED: usize = 5;
/// Where the example users stand, in hundredths from the least to the most active.
const USERS: [usize; 3] = [50, 15, 90];
/// Where the example items stand among the popular ones.
const ITEMS: [usize; 4] = [0, 6, 30, 100];

fn scored(model: &Recommender, (item, score): (usize, f32)) -> ScoredItem {
    let title = model.titles().get(item).filter(|title| !title.is_empty()).cloned();
    ScoredItem { item: model.items().names()[item].clone(), title, score: score.into() }
}

pub fn of_users(model: &Recommender, run: &Run) -> Result<Vec<UserExample>> {
    let (ranker, pairs) = (model.ranker(), model.ranker().pairs());
    let mut active: Vec<usize> = (0..pairs.users()).filter(|&user| pairs.row(user).len() > 0).collect();
    active.sort_by_key(|&user| pairs.row(user).len());
    let mut users = Vec::new();
    for user in USERS.map(|place| active[place * active.len() / 100]) {
        users.extend((!users.contains(&user)).then_some(user));
    }
    let people: Vec<_> = users.iter().map(|&user| ranker.person(Some(user))).collect();
    let example = |(&user, suggestions): (&usize, Vec<(usize, f32)>)| {
        let (mut own, counts) = (Vec::from_iter(pairs.row(user)), ranker.item_counts());
        own.sort_by(|a, b| b.1.total_cmp(&a.1).then(counts[b.0].cmp(&counts[a.0])));
        let [favourites, suggestions] =
            [&own, &suggestions].map(|list| list.iter().take(LISTED).map(|&pair| scored(model, pair)).collect());
        UserExample { user: model.users().names()[user].clone(), rows: own.len(), favourites, suggestions }
    };
    Ok(users.iter().zip(ranker.suggest(&people, LISTED, run)?).map(example).collect())
}

pub fn of_items(model: &Recommender) -> Result<Vec<ItemExample>> {
    let (ranker, counts) = (model.ranker(), model.ranker().item_counts());
    let items = ITEMS.iter().filter_map(|&place| ranker.popular().get(place)).map(|&item| item as usize);
    let items: Vec<usize> = items.filter(|&item| counts[item] > 0).collect();
    let example = |(&item, similar): (&usize, Vec<(usize, f32)>)| ItemExample {
        of: scored(model, (item, counts[item] as f32)),
        similar: similar.into_iter().map(|pair| scored(model, pair)).collect(),
    };
    Ok(items.iter().zip(ranker.similar(&items, LISTED)?).map(example).collect())
}
