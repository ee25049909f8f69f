//! The course's features of an e-mail.

use super::porter::cut_to_stem;

/// A message has headers if it begins with a block of `Name: value` lines that holds one of these.
const USUAL_HEADERS: &[&str] = &["from", "to", "subject", "date", "received", "return-path", "message-id"];
/// The headers that tell of the sender and the route. Dates and ids differ in every message.
const TELLING_HEADERS: &[&str] =
    &["from", "reply-to", "return-path", "to", "cc", "received", "subject", "content-type", "x-mailer"];
/// These part words. Other signs are dropped from within a word.
const SEPARATORS: &str = "@$/#.-:&*+=[]?!(){},'\">_<;%’";

/// The words of an e-mail, as the course's spam filter sees them.
///
/// The text is put in lower case and HTML tags are removed. Each number becomes `number`, each link
/// `httpaddr`, each address `emailaddr`, and each `$`, `£` or `€` `dollar`. Words are then stemmed.
///
/// Headers are left out, unless `headers` is set. Then the words of the subject, sender, recipients,
/// route, content type and mailer come first, each marked with its header, as in `subject:free`.
/// Bodies in base64 or quoted-printable are not decoded.
///
/// ```
/// let words = schuss_table::text::email_words("<b>Win</b> $100, visiting http://a.example/now", false);
/// assert_eq!(words, ["win", "dollarnumb", "visit", "httpaddr"]);
/// ```
pub fn email_words(email: &str, headers: bool) -> Vec<String> {
    let email = email.trim_start_matches('\u{feff}').to_lowercase();
    let (fields, body) = split_headers(&email).unwrap_or((Vec::new(), &email));
    let mut all = Vec::new();
    for (name, value) in fields.into_iter().filter(|(name, _)| headers && TELLING_HEADERS.contains(name)) {
        // In the other headers, what an address or a host is called is the very evidence.
        let value = if name == "subject" { normalise(value) } else { replace_runs(value, is_digit, "number") };
        all.extend(words(&value).map(|word| format!("{name}:{word}")));
    }
    all.extend(words(&normalise(&without_tags(body))));
    all
}

/// Each header line's name and value, and the body; `None` if there are no headers.
fn split_headers(email: &str) -> Option<(Vec<(&str, &str)>, &str)> {
    let (mut fields, mut read) = (Vec::<(&str, &str)>::new(), 0);
    for (number, line) in email.split_inclusive('\n').enumerate() {
        read += line.len();
        let field = line.split_once(':').filter(|(name, _)| name.bytes().all(|byte| byte.is_ascii_graphic()));
        match field {
            _ if line.trim().is_empty() => {
                let usual = fields.iter().any(|(name, _)| USUAL_HEADERS.contains(name));
                return usual.then_some((fields, &email[read..]));
            }
            _ if line.starts_with([' ', '\t']) => fields.push((fields.last()?.0, line)),
            Some(field) => fields.push(field),
            // A mailbox file begins each message with such a line.
            None if number == 0 && line.starts_with("from ") => {}
            None => return None,
        }
    }
    None
}

/// A space for everything from a `<` to the next `>`, if there is no other `<` between them.
fn without_tags(text: &str) -> String {
    let mut pieces = text.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('>').filter(|(tag, _)| !tag.is_empty()) {
            Some((_, rest)) => plain.extend([" ", rest]),
            None => plain.extend(["<", piece]),
        }
    }
    plain
}

fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

fn replace_runs(text: &str, belongs: impl Fn(char) -> bool, word: &str) -> String {
    let (mut replaced, mut within) = (String::with_capacity(text.len()), false);
    for letter in text.chars() {
        match (belongs(letter), within) {
            (true, true) => {}
            (true, false) => replaced.push_str(word),
            (false, _) => replaced.push(letter),
        }
        within = belongs(letter);
    }
    replaced
}

/// Replaces numbers, links, addresses and currency signs, in that order.
fn normalise(text: &str) -> String {
    let mut normal = String::with_capacity(text.len());
    for piece in replace_runs(text, is_digit, "number").split_whitespace() {
        let link = ["http://", "https://"].iter().filter_map(|scheme| piece.find(scheme)).min();
        let (before, link) = link.map_or((piece, ""), |at| (&piece[..at], "httpaddr"));
        let is_address = before.match_indices('@').any(|(at, _)| at > 0 && at + 1 < before.len() + link.len());
        normal.extend(if is_address { ["emailaddr", "", " "] } else { [before, link, " "] });
    }
    replace_runs(&normal, |letter| matches!(letter, '$' | '£' | '€'), "dollar")
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| letter.is_whitespace() || SEPARATORS.contains(letter)).filter_map(|piece| {
        let mut word: String = piece.chars().filter(|letter| letter.is_alphanumeric()).collect();
        cut_to_stem(&mut word);
        (!word.is_empty()).then_some(word)
    })
}
