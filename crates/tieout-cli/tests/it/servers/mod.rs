//! Tests against the servers that `scripts/servers` starts. Each fails if its server is not there.

mod hdfs;
mod s3;
mod store;
