//! Text to draw: words, numbers and codes, joined as people write them.

use schuss_core::Rng;

use super::Dice;
use crate::ALPHABET;

const DIGITS: &str = "0123456789";
const CAPITALS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
/// A word list holds each of these once, but they are a third of any English text.
const COMMON: [&str; 36] = [
    "the", "the", "of", "and", "to", "a", "a", "in", "is", "it", "you", "that", "was", "for", "on", "are", "with",
    "as", "I", "be", "at", "this", "from", "or", "by", "not", "no", "all", "we", "your", "can", "an", "if", "will",
    "per", "our",
];

/// What a line mostly holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Register {
    Prose,
    /// Names, labels and figures, as on a form.
    Form,
    /// The same in capitals.
    Capitals,
    Figures,
    /// Any characters, so that none is rare and none is guessed from its neighbours alone.
    Jumble,
}

impl Register {
    pub fn pick(rng: &mut Rng) -> Self {
        use Register::{Capitals, Figures, Form, Jumble, Prose};
        *rng.pick(&[
            Prose, Prose, Prose, Prose, Form, Form, Form, Form, Capitals, Capitals, Capitals, Capitals, Capitals,
            Figures, Figures, Jumble,
        ])
    }
}

/// A list of words. Without any, all words are made up.
#[derive(Clone, Debug, Default)]
pub struct Words(Vec<String>);

impl Words {
    /// The words of a text that consist of the letters A to Z.
    pub fn new(text: &str) -> Self {
        let words =
            text.split_whitespace().filter(|word| word.len() <= 20 && word.chars().all(|c| c.is_ascii_alphabetic()));
        Self(words.map(str::to_owned).collect())
    }

    /// A line of at least so many characters.
    pub(super) fn line(&self, register: Register, length: usize, rng: &mut Rng) -> String {
        let mut tokens = Vec::new();
        while tokens.iter().map(|token: &String| token.len() + 1).sum::<usize>() <= length {
            tokens.push(self.token(register, rng));
        }
        tokens.join(" ")
    }

    fn token(&self, register: Register, rng: &mut Rng) -> String {
        let alphabet: Vec<char>;
        match register {
            Register::Prose if rng.chance(0.04) => figure(rng),
            Register::Prose => {
                let word = if rng.chance(0.3) { (*rng.pick(&COMMON)).to_owned() } else { self.word(rng) };
                let word = if rng.chance(0.12) { capitalised(&word) } else { word };
                self.punctuated(word, 0.18, rng)
            }
            Register::Form | Register::Capitals => {
                let token = match rng.below(100) {
                    0..20 => figure(rng),
                    20..27 => code(rng),
                    27..32 => rng.letter("::::::-----&&@@#=/*xX+%$").into(),
                    32..34 => self.address(rng),
                    34..41 => (0..rng.count(1, 4)).map(|_| rng.letter(CAPITALS)).collect(),
                    41..48 => (*rng.pick(&COMMON)).to_owned(),
                    _ => capitalised(&self.word(rng)),
                };
                let token = if token.len() > 1 { self.punctuated(token, 0.27, rng) } else { token };
                if register == Register::Capitals { token.to_uppercase() } else { token }
            }
            Register::Figures => figure(rng),
            Register::Jumble => {
                alphabet = ALPHABET.chars().skip(1).collect();
                (0..rng.count(1, 7)).map(|_| *rng.pick(&alphabet)).collect()
            }
        }
    }

    fn word(&self, rng: &mut Rng) -> String {
        if self.0.is_empty() || rng.chance(0.15) {
            let syllable = |rng: &mut Rng| {
                let end = rng.chance(0.4).then(|| rng.letter("nnnrrllsstmkghdxz"));
                [rng.letter("bbcddfghjkkllmmnnppqrrssttvwyz"), rng.letter("aaaeeiiouu")]
                    .into_iter()
                    .chain(end)
                    .collect::<String>()
            };
            return (0..rng.count(1, 3)).map(|_| syllable(rng)).collect();
        }
        // Short words are the frequent ones.
        (0..rng.count(1, 8)).map(|_| rng.pick(&self.0)).min_by_key(|word| word.len()).cloned().unwrap_or_default()
    }

    fn address(&self, rng: &mut Rng) -> String {
        let ending = rng.pick(&["com", "org", "net", "co.uk", "de"]);
        let start = if rng.chance(0.5) {
            format!("{}@", self.word(rng))
        } else {
            (*rng.pick(&["www.", "http://", ""])).to_owned()
        };
        format!("{start}{}.{ending}", self.word(rng)).to_lowercase()
    }

    fn punctuated(&self, word: String, share: f32, rng: &mut Rng) -> String {
        if !rng.chance(share) {
            return word;
        }
        match rng.below(40) {
            0..24 => format!("{word}{}", rng.letter(",,,,,,......:::::;!?")),
            24..28 => format!("({word})"),
            28 => format!("({word}"),
            29 => format!("{word})"),
            30 => format!("\"{word}\""),
            31 => format!("{word}'{}", rng.pick(&["s", "s", "t", "ll"])),
            32..36 => format!("{word}{}{}", rng.letter("---//.&_"), self.word(rng)),
            36..39 => format!("{word}{}{}", rng.letter(":::.#-="), figure(rng)),
            _ => format!("{0}{word}{0}", rng.letter("**-'")),
        }
    }
}

fn capitalised(word: &str) -> String {
    let (first, rest) = word.split_at(word.len().min(1));
    first.to_uppercase() + rest
}

/// The pattern with a digit for each `#` and a capital for each `A`.
fn filled(pattern: &str, rng: &mut Rng) -> String {
    let fill = |mark| match mark {
        '#' => rng.letter(DIGITS),
        'A' => rng.letter(CAPITALS),
        other => other,
    };
    pattern.chars().map(fill).collect()
}

fn figure(rng: &mut Rng) -> String {
    const AMOUNTS: [&str; 12] =
        ["#.##", "#.##", "##.##", "##.##", "###.##", "#.#0", "##.#0", "#.00", "##.00", "0.##", "#,###.##", "##,##"];
    const OTHERS: [&str; 26] = [
        "#",
        "#",
        "#",
        "##",
        "##",
        "###",
        "####",
        "######",
        "00####",
        "#############",
        "#%",
        "##%",
        "#.#",
        "#.###",
        "##/##/20##",
        "##-##-##",
        "20##-##-##",
        "##.##.####",
        "##:##",
        "##:##:##",
        "0#-#######",
        "###-###",
        "+##",
        "#/#",
        "#x#",
        "###g",
    ];
    let before = rng.pick(&["", "", "", "", "", "", "", "", "$", "$", "€", "£", "-", "AA"]);
    let pattern =
        if rng.chance(0.42) { format!("{before}{}", rng.pick(&AMOUNTS)) } else { (*rng.pick(&OTHERS)).to_owned() };
    filled(&pattern, rng)
}

/// Groups of capitals and of digits, such as a serial number.
fn code(rng: &mut Rng) -> String {
    groups(&["", "", "", "-", "-", "/"], rng)
}

/// What a number plate or a label says.
pub(super) fn registration(rng: &mut Rng) -> String {
    groups(&[" ", " ", " ", "-", "", ""], rng)
}

fn groups(joints: &[&str], rng: &mut Rng) -> String {
    let (mut pattern, mut letters, wanted) = (String::new(), rng.chance(0.7), rng.count(5, 8));
    while pattern.len() < wanted {
        if !pattern.is_empty() {
            pattern += *rng.pick(joints);
        }
        pattern += &if letters { "A".repeat(rng.count(1, 3)) } else { "#".repeat(rng.count(1, 4)) };
        letters ^= rng.chance(0.85);
    }
    filled(&pattern, rng)
}
