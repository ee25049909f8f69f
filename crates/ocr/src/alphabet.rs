//! The characters that are read.

/// Class 0 is no character, and class `i + 1` is character `i` of these.
pub const ALPHABET: &str =
    " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]£_€abcdefghijklmnopqrstuvwxyz{|}~";
pub(crate) const CLASSES: usize = 96;
pub(crate) const BLANK: usize = 0;

pub(crate) fn class(character: char) -> Option<usize> {
    ALPHABET.chars().position(|known| known == character).map(|place| place + 1)
}

pub(crate) fn character(class: usize) -> Option<char> {
    ALPHABET.chars().nth(class.checked_sub(1)?)
}
