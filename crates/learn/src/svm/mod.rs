//! svm.
