//! Tests against the servers that `scripts/servers` starts. Each fails if its server is not there.

mod across;
mod hdfs;
mod mariadb;
mod mysql;
mod postgres;
mod s3;
mod sql;
mod store;
