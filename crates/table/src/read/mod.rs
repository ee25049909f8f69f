//! Files to typed columns.
