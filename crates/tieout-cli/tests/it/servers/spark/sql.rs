//! tieout's SQL gives the same values as Spark's, or is not sent.

use serde_json::{Value, json};

use super::{Twin, random};
use crate::support::Random;

fn result(report: &Value) -> Value {
    json!(["verdict", "columns", "row_count", "rows"].map(|field| &report[field]))
}

fn twin() -> Twin {
    let twin = Twin::new("");
    twin.sandbox.save("t.parquet", &random::table(&random::rows(150, &mut Random::new(3)), false));
    twin.sandbox.write("regions.csv", "region,rate,since\nnorth,0.5,2020-01-01\nsouth,1.25,\nwest,3,2021-06-30\n");
    twin
}

fn line(query: &str) -> String {
    format!("sql {} --table t=@t.parquet --table regions=./regions.csv", shlex::try_quote(query).unwrap())
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn expressions_have_the_same_values() {
    let twin = twin();
    for cells in [
        "n + 1, n * n, -n, n % 3, amount * amount, amount - n, amount / 3, n / 7, 1 / nullif(amount, 0), abs(amount), \
         round(amount), round(amount, 1), floor(amount), ceil(amount), cast(amount as bigint), cast(n as text), \
         cast(amount as decimal(12, 1)), try_cast(n as smallint), x + 1, x * amount, 1 / x, x > 0.1, x = 0, x = x, isnan(x), \
         n between 0 and 7, amount in (0.1, 3), greatest(n, amount), coalesce(amount, n, 0), n is distinct from 7",
        r"upper(word), lower(word), length(word), trim(word), word || region, concat(word, region), word < 'a', word = 'it''s', \
         word = '${x}\', word like '_', word like '%e%', word ~ '^\w+$', word ~* 'É', regexp_like(word, '^.$'), left(word, 1), \
         right(word, 2), substr(word, 2, 2), replace(word, 'a', ''), starts_with(word, 'a'), strpos(word, 'e'), \
         case region when 'north' then 1 when 'east' then 2 end, not flag, flag is not true, flag and n > 0, \
         day > '2000-01-01', at >= '2024-04-07 02:50:00', cast(at as date), day < at, extract(year from day), \
         date_part('hour', at), date_trunc('month', at), at + interval '1 day', day - date '2000-01-01'",
    ] {
        twin.agree(&line(&format!("select id, {} from t order by id", cells.replace(", \\\n", ","))), result);
    }
}

#[test]
#[ignore = "needs scripts/servers spark"]
fn queries_have_the_same_rows() {
    let twin = twin();
    for query in [
        "select region, flag, count(*), count(distinct word), sum(n), avg(amount), min(word), max(day), \
         sum(amount) filter (where n > 0) from t group by region, flag having count(*) > 1 order by 1 desc, 2",
        "select id, amount * rate as cost, since from t left join regions using (region) order by cost desc, id limit 20 offset 3",
        "with firsts as (select id, rank() over (partition by region order by n, id) as nth from t) \
         select id from firsts where nth < 3 union select n from t where region in (select region from regions) order by 1",
        "select id, (select max(rate) from regions r where r.region = t.region) from t \
         where exists (select 1 from t u where u.n = t.id) order by id",
    ] {
        twin.agree(&line(query), result);
    }
    twin.agree(&format!("{} --mask word", line("select distinct word from t")), result);
    twin.stream(&line("select sum(x) from t where x < 3"), result, "sum of floats");
    twin.stream(&line("select md5(word) from t order by id"), result, "md5()");
}
