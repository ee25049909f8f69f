//! Terminal text, plots and HTML reports for schuss.
