//! PostgreSQL, MariaDB and MySQL against each other.

use super::sql::narrowing::{assert_any_key_will_do, assert_same_report};
use super::sql::types::Grid;
use super::sql::{Db, Engine};

const PAIRS: [[Engine; 2]; 3] =
    [[Engine::Mariadb, Engine::Postgres], [Engine::Postgres, Engine::Mysql], [Engine::Mysql, Engine::Mariadb]];

#[test]
#[ignore = "needs servers"]
fn every_type_ties_out_and_the_smallest_change_is_found() {
    for engines in PAIRS {
        let grid = Grid::of(&engines);
        let [source, target] = engines.map(|engine| grid.load(engine));
        grid.assert_each_change_is_found(&source, &target);
    }
}

#[test]
#[ignore = "needs servers"]
fn narrowing_gives_the_report_of_the_full_read() {
    PAIRS.into_iter().for_each(|[source, target]| assert_same_report(&Db::new(source), &Db::new(target)));
}

#[test]
#[ignore = "needs servers"]
fn narrowing_takes_any_key() {
    PAIRS.into_iter().for_each(|[source, target]| assert_any_key_will_do(&Db::new(source), &Db::new(target)));
}
