//! Columns to features.
