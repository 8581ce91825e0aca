//! The census of text that is on a cluster.

use arrow::array::AsArray;
use tieout_check::Column;
use tieout_dataset::{Context, Dataset};
use tieout_sql::spark::{Attempt, cannot, pattern, text};
use tieout_values::column::Kind;

use super::{CLASS_OF, CLASSES, Census, EDGES, MOST_COUNTED, WIDE, described};
use crate::cluster::{Cluster, number};

impl Census {
    /// As [`Census::take`]. The `first` rows are here, and show which columns have too many shapes to count.
    pub fn take_there(
        cluster: &dyn Cluster,
        first: &dyn Dataset,
        columns: &[&Column],
        context: &Context,
    ) -> Attempt<Vec<Self>> {
        let (mut all, rows) = (Self::take(first, columns, context)?, cluster.rows()?);
        context.progress().begin("finding patterns on the cluster", 0);
        for (census, column) in all.iter_mut().zip(columns) {
            if Kind::of(&column.field) != Kind::Text {
                return cannot(format!("`{}` holds documents", column.name));
            }
            let cell = column.in_spark(first.schema())?;
            let has = |class: usize| match class.checked_sub(CLASSES) {
                None if class >= WIDE.len() => Ok(format!("contains({cell}, {})", text(&described(class).1))),
                edge => {
                    let regex = edge.map_or_else(|| WIDE[class].0, |edge| EDGES[edge].0);
                    pattern(regex).map(|java| format!("{cell} RLIKE {}", text(&java)))
                }
            };
            let having = (0..census.having.len()).map(|class| has(class).map(|has| format!(", count_if({has})")));
            let having = having.collect::<Attempt<String>>()?;
            let counts =
                cluster.ask(&format!("SELECT count_if({cell} <> ''), count_if({cell} = ''){having} FROM {rows}"))?;
            let count = |column: usize| number(&counts, column, 0) as u64;
            (census.filled, census.empty, census.having) =
                (count(0), count(1), std::array::from_fn(|class| count(2 + class)));

            // Texts of one shape become one text of that shape, with the lengths of its runs and then without.
            let like = like_it(&cell)?;
            let likes = [like.clone(), format!("regexp_replace({like}, {}, {})", text(r"(?s)(.)\1++"), text("$1"))];
            for (level, like) in likes.iter().enumerate() {
                if census.shapes[level].take().is_none() {
                    continue;
                }
                let query = format!(
                    "SELECT {like}, count(*) FROM {rows} WHERE {cell} <> '' GROUP BY 1 LIMIT {}",
                    MOST_COUNTED + 1
                );
                let (found, mut counted, mut shape) = (cluster.ask(&query)?, Self::new(), Vec::new());
                for (row, like) in found.column(0).as_string::<i32>().iter().enumerate() {
                    counted.add(like.unwrap_or_default(), number(&found, 1, row) as u64, &mut shape);
                }
                if found.num_rows() <= MOST_COUNTED {
                    census.shapes[level..].clone_from_slice(&counted.shapes[level..]);
                    break;
                }
            }
        }
        Ok(all)
    }
}

/// `cell` with the last character of its class in place of each one, and one character for each run beyond ASCII.
fn like_it(cell: &str) -> Attempt<String> {
    let last = |byte: u8| (0..128).rfind(|&other| CLASS_OF[usize::from(other)] == CLASS_OF[usize::from(byte)]);
    let (from, to): (String, String) =
        (0..128).map(|byte| (char::from(byte), char::from(last(byte).unwrap_or(byte)))).unzip();
    let beyond = pattern(&format!("{}+", WIDE[usize::from(CLASS_OF[128])].0))?;
    Ok(format!("translate(regexp_replace({cell}, {}, 'é'), {}, {})", text(&beyond), text(&from), text(&to)))
}
