//! Narrowing's queries in MySQL's SQL.
//!
//! Where the server cannot write a cell, as when its text would pass `max_allowed_packet`, it gives NULL. That spreads
//! to the row's hash, and a bucket with a row that has no hash is fetched.

use tieout_values::column::{Kind, Mark};

use crate::server::{Chosen, Column, Description, Encoding, Hashing};

/// Runs before each query. [`chosen`] counts rows in this variable: a window would copy the whole table first.
pub const RESET: &str = "set @tieout_row = -1";

pub fn encode(Column { field, selected: cell }: &Column, encoding: Encoding) -> String {
    let trimmed = |text: String| {
        format!("if(locate('.', {text}), trim(trailing '.' from trim(trailing '0' from {text})), {text})")
    };
    let written = match (encoding, Kind::of(field)) {
        // Adding zero drops the zeros of `ZEROFILL`.
        (Encoding::Number, Kind::Decimal { .. }) => trimmed(format!("concat({cell} + 0)")),
        (Encoding::Number, _) => format!("concat({cell} + 0)"),
        // A float is shown with all its digits only as the result of a sum, and they are checked even so.
        (Encoding::Float, _) => {
            format!("if(concat({cell} + 0e0) + 0e0 = {cell} + 0e0, concat({cell} + 0e0), null)")
        }
        (Encoding::Date, _) => format!("concat({cell})"),
        // A date that is no day has no midnight.
        (Encoding::Timestamp, Kind::Date) => format!("concat({cell} + interval 0 day, ' 00:00:00')"),
        (Encoding::Timestamp | Encoding::Time, _) => trimmed(format!("concat({cell})")),
        (Encoding::Bytes, _) => format!("concat('x', lower(hex({cell})))"),
        (Encoding::Text, _) => {
            let text = format!("convert({cell} using utf8mb4)");
            let text = if Mark::Char.is_on(field) { format!("rtrim({text})") } else { text };
            format!("concat(octet_length({text}), ':', cast({text} as binary))")
        }
    };
    format!("if({cell} is null, '', {written})")
}

/// The first so many `bytes` of a hash, in hexadecimal.
fn hash(salt: &str, cells: &[String], bytes: usize) -> String {
    format!("left(sha2(concat('{salt}', ',', {}), 256), {})", cells.join(", ',', "), 2 * bytes)
}

fn word(hexadecimal: &str) -> String {
    format!("cast(conv({hexadecimal}, 16, 10) as unsigned)")
}

fn key(hashing: &Hashing) -> String {
    format!("coalesce({}, 0)", word(&hash(&hashing.salt, &hashing.key, 7)))
}

pub fn checksums(from: &str, hashing: &Hashing) -> String {
    let (all, half) = (1u128 << 64, 1u128 << 63);
    let [first, second] = [1, 9].map(|start| {
        format!("cast(coalesce(sum({}), 0) % {all} - {half}.0 as signed)", word(&format!("hex(substr(h, {start}, 8))")))
    });
    let sound = if hashing.may_repeat { "count(distinct if(h is null, null, k))" } else { "count(h)" };
    let count = format!("cast(if({sound} = count(*), count(*), -count(*)) as signed)");
    // The limit keeps the server from working out a hash again wherever it is used.
    let (key, row) = (key(hashing), hash(&hashing.salt, &hashing.row, 16));
    let hashes = format!("select {key} as k, unhex({row}) as h from {from} limit {}", u64::MAX);
    format!(
        "select cast(k % {} as signed) as b, {count}, {first}, {second} from ({hashes}) as hashes group by b",
        hashing.buckets
    )
}

pub fn chosen(relation: &Description, hashing: &Hashing, Chosen { columns, buckets, positions }: &Chosen) -> String {
    let bucket = format!("cast({} % {} as signed)", key(hashing), hashing.buckets);
    // Merged with a view's own condition, the count could come first and take in rows that are not the view's.
    let from = match &relation.whole {
        table if relation.is_heap => table.clone(),
        view => format!("(select * from {view} limit {}) as apart", u64::MAX),
    };
    // One expression, so that the server counts every row, and does so before it tests anything else.
    let wanted = format!(
        "if((@tieout_row := @tieout_row + 1) >= 0, @tieout_row in ({positions}) or {bucket} in ({buckets}), 1)"
    );
    format!("select cast(@tieout_row as signed), {bucket}, {} from {from} where {wanted}", columns.join(", "))
}
