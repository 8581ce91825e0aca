//! Spark Connect as a dataset and as an engine.
