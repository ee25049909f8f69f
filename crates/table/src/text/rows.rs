//! Texts as the rows of a matrix, so that they can be split, chained and searched over like any rows.

use schuss_core::{Error, Features, Matrix, Result};

/// The longest text that a row holds, and so the number of columns of every matrix of texts.
pub const MOST_CHARACTERS: usize = 1 << 24;

/// A sparse row for each text, which holds in column `i` one more than the code of character `i`.
///
/// A [`Vectorizer`](super::Vectorizer) and an SVM with the spectrum kernel learn from such rows.
pub fn as_matrix(texts: &[impl AsRef<str>]) -> Result<Matrix<'static>> {
    let (mut offsets, mut indices, mut codes) = (vec![0], Vec::new(), Vec::new());
    for (row, text) in texts.iter().enumerate() {
        codes.extend(text.as_ref().chars().take(MOST_CHARACTERS + 1).map(|letter| (u32::from(letter) + 1) as f32));
        let length = codes.len() - indices.len();
        if length > MOST_CHARACTERS {
            return Err(Error::data(format!("text {row} (counted from 0) has over {MOST_CHARACTERS} characters")));
        }
        indices.extend(0..length as u32);
        offsets.push(codes.len());
    }
    Matrix::sparse(MOST_CHARACTERS, offsets, indices, codes)
}

/// The texts that [`as_matrix`] made `x` from.
pub fn from_matrix(x: &Matrix<'_>) -> Result<Vec<String>> {
    let refusal = || Error::data("these rows are not texts").with_help("make them with text::as_matrix");
    if !x.is_sparse() || x.columns() != MOST_CHARACTERS {
        return Err(refusal());
    }
    let (mut texts, mut scratch) = (Vec::with_capacity(x.rows()), Vec::new());
    for row in 0..x.rows() {
        let Features::Sparse(stored) = x.block(row..row + 1, &mut scratch) else { return Err(refusal()) };
        let letter = |&code: &f64| char::from_u32(code as u32 - 1).filter(|_| code.fract() == 0.0);
        let codes = stored.iter().flat_map(|row| row.values);
        let text: Option<String> = codes.map(|code| Some(code).filter(|&&code| code >= 1.0).and_then(letter)).collect();
        texts.push(text.ok_or_else(refusal)?);
    }
    Ok(texts)
}
