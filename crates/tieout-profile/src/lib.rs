//! Profiles of tieout datasets.
