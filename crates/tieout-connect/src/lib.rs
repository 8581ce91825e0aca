//! Databases and Kafka topics as tieout datasets.
