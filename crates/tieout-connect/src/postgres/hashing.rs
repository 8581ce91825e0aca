//! Narrowing's queries in PostgreSQL's SQL.

use tieout_values::column::Kind;

use crate::server::{Chosen, Column, Description, Encoding, Hashing};

/// A function takes at most 100 arguments.
const CELLS_A_CALL: usize = 48;

/// `concat` writes NULL as empty text, and any other value as the server shows it.
pub fn encode(Column { field, selected: cell }: &Column, encoding: Encoding, is_utf8: bool) -> String {
    match (encoding, Kind::of(field)) {
        (Encoding::Number, Kind::Boolean) => format!("{cell}::int4"),
        (Encoding::Number, Kind::Decimal { .. }) => format!("trim_scale({cell})"),
        // Adding zero makes -0 into 0. MySQL writes an exponent without a plus or a zero.
        (Encoding::Float, _) => format!("replace(replace(({cell}::float8 + 0)::text, 'e+', 'e'), 'e-0', 'e-')"),
        (Encoding::Timestamp, Kind::Date) => format!("{cell}::text || ' 00:00:00'"),
        (Encoding::Timestamp, _) => format!("{cell}::timestamp"),
        (Encoding::Number | Encoding::Date | Encoding::Time, _) => cell.clone(),
        (Encoding::Bytes, _) => format!("'x' || encode({cell}, 'hex')"),
        (Encoding::Text, _) => {
            // The cast drops the padding of `CHAR`.
            let text = format!("({cell})::text");
            let bytes = if is_utf8 { text.clone() } else { format!("convert_to({text}, 'UTF8')") };
            format!("octet_length({bytes})::text || ':' || {text}")
        }
    }
}

fn hash(salt: &str, cells: &[String]) -> String {
    let calls = cells.chunks(CELLS_A_CALL).map(|cells| format!("concat(',', {})", cells.join(", ',', ")));
    format!("sha256(convert_to('{salt}' || {}, 'UTF8'))", calls.collect::<Vec<_>>().join(" || "))
}

/// The integer in so many `bytes` of a `hash`, from the byte at `start`, which counts from 1.
fn word(hash: &str, start: usize, bytes: usize) -> String {
    format!("('x' || encode(substr({hash}, {start}, {bytes}), 'hex'))::bit({})::int8", bytes * 8)
}

fn key(hashing: &Hashing) -> String {
    word(&hash(&hashing.salt, &hashing.key), 1, 7)
}

pub fn checksums(from: &str, hashing: &Hashing) -> String {
    let (all, half) = (1u128 << 64, 1u128 << 63);
    let [first, second] =
        [1, 9].map(|start| format!("((sum({}) % {all} + {all}) % {all} - {half})::int8", word("h", start, 8)));
    let count = if hashing.may_repeat {
        "case count(distinct k) when count(*) then count(*) else -count(*) end"
    } else {
        "count(*)"
    };
    // The offset keeps the server from working out a hash again wherever it is used.
    let hashes =
        format!("select {} as k, {} as h from {from} offset 0", key(hashing), hash(&hashing.salt, &hashing.row));
    format!("select k % {}, {count}, {first}, {second} from ({hashes}) as hashes group by 1", hashing.buckets)
}

pub fn chosen(relation: &Description, hashing: &Hashing, Chosen { columns, buckets, positions }: &Chosen) -> String {
    let from = &relation.whole;
    let rows = format!(
        "select row_number() over () - 1, {} % {}, {} from {from}",
        key(hashing),
        hashing.buckets,
        columns.join(", ")
    );
    let aliases: String = (0..columns.len()).map(|index| format!(", c{index}")).collect();
    let [buckets, positions] = [buckets, positions].map(|numbers| format!("any('{{{numbers}}}'::int8[])"));
    format!("select * from ({rows}) as numbered(n, b{aliases}) where b = {buckets} or n = {positions}")
}
