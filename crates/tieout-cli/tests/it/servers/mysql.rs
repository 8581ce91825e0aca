//! MySQL.

use super::sql::{Engine, tests_of};

tests_of!(Engine::Mysql);
