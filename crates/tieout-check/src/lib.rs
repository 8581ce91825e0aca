//! Quality rules for tieout datasets.
