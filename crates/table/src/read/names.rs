//! Finds columns by name, and reads what a name says about its column.

use foldhash::HashMap;
use schuss_core::{Error, Result};

pub(super) fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

/// The names of a file's columns.
pub(super) struct Names<'a> {
    source: &'a str,
    names: &'a [String],
    by_folded: HashMap<String, Vec<usize>>,
}

impl<'a> Names<'a> {
    pub fn new(source: &'a str, names: &'a [String]) -> Self {
        let mut by_folded: HashMap<_, Vec<_>> = HashMap::default();
        names.iter().enumerate().for_each(|(index, name)| by_folded.entry(folded(name)).or_default().push(index));
        Self { source, names, by_folded }
    }

    /// The columns called exactly `name` or, if there are none, so in another letter case.
    pub fn all(&self, name: &str) -> Vec<usize> {
        let alike = self.by_folded.get(&folded(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<_> = alike.iter().copied().filter(|&index| self.names[index] == name.trim()).collect();
        if exact.is_empty() { alike.to_vec() } else { exact }
    }

    /// The column called `name`, if any. It is an error if there are several.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        match self.all(name)[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            [first, second, ..] => {
                let (source, first, second) = (self.source, first + 1, second + 1);
                Err(Error::data(format!("{source}: the name {name:?} is used twice, for columns {first} and {second}"))
                    .with_help("rename one of them in the header"))
            }
        }
    }

    pub fn require(&self, name: &str) -> Result<usize> {
        self.find(name)?.ok_or_else(|| self.absent(name))
    }

    pub fn absent(&self, name: &str) -> Error {
        Error::data(format!("{} has no column {name:?}", self.source))
            .suggesting(name, self.names.iter().map(String::as_str))
    }
}

/// What a column's name suggests that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Hint {
    Key,
    /// A word that keys and quantities share, such as `index` or `number`.
    PerhapsKey,
    Date,
    Quantity,
    Nothing,
}

pub(super) fn hint(name: &str) -> Hint {
    const KEYS: &str = "id uuid guid pid uid rowid rownames rownum unnamed";
    const KEYED: &str = "account case client customer cust employee invoice item listing loan member movie order \
        passenger patient person product record row sample session store student subject transaction user";
    const PERHAPS_KEYS: &str = "index idx key no nr num number order row instant serial record code obs";
    const DATES: &str = "date day dt datum fecha yyyymmdd";
    const QUANTITIES: &str = "x y z t n year yr month week hour minute second time timestamp epoch step period age \
        area size length width height weight depth distance volume count total amount price cost value sales revenue \
        income salary profit population pop rank score level dose speed temperature temp duration quantity gdp cap";
    let words = words(name);
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let any_in =
        |list| words.iter().any(|word| is_in(list, word) || word.strip_suffix('s').is_some_and(|w| is_in(list, w)));
    let (Some(first), Some(last)) = (words.first(), words.last()) else {
        return if name == "#" { Hint::Key } else { Hint::Nothing };
    };
    if is_in(KEYS, last) || first == "id" || last.strip_suffix("id").is_some_and(|owner| is_in(KEYED, owner)) {
        Hint::Key
    } else if any_in(DATES) || last.ends_with("date") {
        Hint::Date
    } else if any_in(QUANTITIES) {
        Hint::Quantity
    } else if is_in(PERHAPS_KEYS, last) || first == "index" {
        Hint::PerhapsKey
    } else {
        Hint::Nothing
    }
}

/// The runs of letters in `customerID` or `order_no`, in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lower) = (String::new(), false);
    for letter in name.chars() {
        if !letter.is_alphabetic() || (after_lower && letter.is_uppercase()) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().filter(|letter| letter.is_alphabetic()));
        after_lower = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
