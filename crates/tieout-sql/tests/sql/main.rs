//! SQL on real files. One binary holds every test, since each binary links DataFusion.

mod conditions;
mod folder;
mod limits;
mod names;
mod numbers;
mod queries;
mod types;
