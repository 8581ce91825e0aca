//! Tests against the servers that `scripts/servers` starts. Each fails if its server is not there.

mod across;
mod drivers;
mod engine;
mod hdfs;
mod kafka;
mod mariadb;
mod mongodb;
mod mysql;
mod postgres;
mod s3;
mod spark;
mod sql;
mod store;
