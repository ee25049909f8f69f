//! The native module of the schuss Python package.
