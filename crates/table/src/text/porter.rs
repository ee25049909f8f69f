//! Porter's stemmer for English (1980), with the changes that his own programs make: `bli` becomes
//! `ble`, `logi` becomes `log`, and words of one or two letters are left alone.

const DOUBLE_SUFFIXES: &[(&str, &str)] = &[
    ("ational", "ate"),
    ("tional", "tion"),
    ("enci", "ence"),
    ("anci", "ance"),
    ("izer", "ize"),
    ("bli", "ble"),
    ("alli", "al"),
    ("entli", "ent"),
    ("eli", "e"),
    ("ousli", "ous"),
    ("ization", "ize"),
    ("ation", "ate"),
    ("ator", "ate"),
    ("alism", "al"),
    ("iveness", "ive"),
    ("fulness", "ful"),
    ("ousness", "ous"),
    ("aliti", "al"),
    ("iviti", "ive"),
    ("biliti", "ble"),
    ("logi", "log"),
];
const SINGLE_SUFFIXES: &[(&str, &str)] =
    &[("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""), ("ness", "")];
/// Where one ends another, the longer comes first, as in the two lists above.
const LAST_SUFFIXES: &[&str] = &[
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ion", "ou", "ism", "ate", "iti",
    "ous", "ive", "ize",
];

/// The stem of an English word in lower case. A word with letters beyond ASCII is left alone.
///
/// ```
/// assert_eq!(schuss_table::text::stem("guaranteed"), "guarante");
/// ```
pub fn stem(word: &str) -> String {
    let mut stem = word.to_owned();
    cut_to_stem(&mut stem);
    stem
}

pub(super) fn cut_to_stem(word: &mut String) {
    if word.len() <= 2 || !word.is_ascii() {
        return;
    }
    remove_inflection(word);
    if word.strip_suffix('y').is_some_and(has_vowel) {
        replace_end(word, 1, "i");
    }
    for rules in [DOUBLE_SUFFIXES, SINGLE_SUFFIXES] {
        if let Some((old, new)) = rules.iter().find(|(old, _)| word.ends_with(old))
            && measure(&word[..word.len() - old.len()]) > 0
        {
            replace_end(word, old.len(), new);
        }
    }
    if let Some((suffix, rest)) = LAST_SUFFIXES.iter().find_map(|&suffix| Some((suffix, word.strip_suffix(suffix)?)))
        && measure(rest) > 1
        && (suffix != "ion" || rest.ends_with(['s', 't']))
    {
        word.truncate(rest.len());
    }
    if word.strip_suffix('e').is_some_and(|rest| measure(rest) > usize::from(ends_short(rest))) {
        word.pop();
    }
    if word.ends_with("ll") && measure(word) > 1 {
        word.pop();
    }
}

/// Removes a plural, and then `ed` or `ing`.
fn remove_inflection(word: &mut String) {
    if word.ends_with("sses") || word.ends_with("ies") {
        replace_end(word, 2, "");
    } else if word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
    if let Some(rest) = word.strip_suffix("eed") {
        if measure(rest) > 0 {
            word.pop();
        }
        return;
    }
    let Some(rest) = word.strip_suffix("ed").or(word.strip_suffix("ing")).filter(|rest| has_vowel(rest)) else {
        return;
    };
    word.truncate(rest.len());
    let doubled = matches!(word.as_bytes(), [.., a, b] if a == b) && vowels(word).last() == Some(false);
    if doubled && !word.ends_with(['l', 's', 'z']) {
        word.pop();
    } else if ["at", "bl", "iz"].iter().any(|end| word.ends_with(end)) || measure(word) == 1 && ends_short(word) {
        word.push('e');
    }
}

fn replace_end(word: &mut String, letters: usize, new: &str) {
    word.replace_range(word.len() - letters.., new);
}

/// Whether each letter is a vowel, which `y` is after a consonant.
fn vowels(word: &str) -> impl Iterator<Item = bool> {
    word.bytes().scan(true, |vowel, letter| {
        *vowel = b"aeiou".contains(&letter) || letter == b'y' && !*vowel;
        Some(*vowel)
    })
}

fn has_vowel(word: &str) -> bool {
    vowels(word).any(|vowel| vowel)
}

/// How often a consonant follows a vowel.
fn measure(word: &str) -> usize {
    vowels(word).zip(vowels(word).skip(1)).filter(|&(first, second)| first && !second).count()
}

/// Whether the word ends in a consonant, a vowel, and a consonant other than `w`, `x` or `y`.
fn ends_short(word: &str) -> bool {
    !word.ends_with(['w', 'x', 'y']) && vowels(word).skip(word.len().saturating_sub(3)).eq([false, true, false])
}
