//! The calendar of Spark 2 and old Hive, which is Julian before 15 October 1582.
//!
//! Such a writer stores the day on which its calendar shows a date. Readers today must find the day on which the
//! proleptic Gregorian calendar shows that date, or the year 1 comes out two days early.

use parquet::file::metadata::FileMetaData;
use tieout_base::{Input, Result};
use tieout_values::calendar::{DAY, Zone, day_of, from_march, split};

/// 1582-10-15, from which the two calendars agree.
const REFORM: i64 = -141_427;
/// 1900-01-01, before which Java's old classes know only a zone's standard offset of today.
pub const ZONE_HISTORY: i128 = -25_567 * DAY;

/// How a file's writer counted days.
pub struct Calendar {
    pub legacy_dates: bool,
    pub legacy_int96: bool,
    /// The standard offset of the writer's zone, and the zone.
    zone: Option<(i128, Zone)>,
}

impl Calendar {
    /// The calendar that a file's metadata shows, whose entries `value` looks up. Spark names its version only from
    /// 2.4.1 on, so the format must say whether a file without one is `from_early_spark`.
    pub fn marked<'a>(value: impl Fn(&str) -> Option<&'a str>, from_early_spark: bool) -> Self {
        let version = value("org.apache.spark.version")
            .map(|version| version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>());
        let older = |than: [u32; 2]| version.as_ref().map_or(from_early_spark, |version| version[..] < than[..]);
        let hive = ["writer.date.proleptic", "writer.proleptic"].iter().any(|key| value(key) == Some("false"));
        let zone = value("org.apache.spark.timeZone").and_then(|name| java_zone(name).ok());
        Self {
            legacy_dates: hive || older([3, 0]) || value("org.apache.spark.legacyDateTime").is_some(),
            legacy_int96: hive || older([3, 1]) || value("org.apache.spark.legacyINT96").is_some(),
            zone: zone.map(|zone| (standard_offset(&zone), zone)),
        }
    }

    pub fn of_parquet(metadata: &FileMetaData) -> Self {
        let entries = metadata.key_value_metadata().map_or(&[][..], Vec::as_slice);
        let value = |key: &str| {
            entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_deref().unwrap_or_default())
        };
        // Spark names its schema in every version.
        let from_early_spark = value("org.apache.spark.sql.parquet.row.metadata").is_some()
            && metadata.created_by().is_some_and(is_from_spark_2);
        Self::marked(value, from_early_spark)
    }

    /// Says in `input` that old dates were read by this calendar.
    pub fn describe(input: &mut Input) {
        input.read.insert("calendar".to_owned(), "Julian before 1582".to_owned());
    }

    /// The day whose Gregorian date is the one that the writer meant by `day`.
    pub fn day(day: i64) -> i64 {
        if day >= REFORM {
            return day;
        }
        // Days since 1 March of the year 0 in the Julian calendar, where every fourth year is a leap year.
        let days = day + 719_470;
        let year = (4 * days + 3).div_euclid(1461);
        let (year, month, of_month) = from_march(year, days - (1461 * year).div_euclid(4));
        // Counted from the first, so that a 29 February which only the Julian calendar has becomes 1 March.
        day_of(year, month, 1).map_or(day, |first| first + i64::from(of_month) - 1)
    }

    /// The instant at which the writer's clocks show today what they showed it for `instant`.
    pub fn instant(&self, instant: i128) -> i128 {
        if instant >= ZONE_HISTORY {
            return instant;
        }
        let local = Self::clock(instant + self.zone.as_ref().map_or(0, |zone| zone.0));
        self.zone.as_ref().map_or(local, |zone| zone.1.to_instant(local))
    }

    /// The same time of day on the [day](Self::day) that the writer meant.
    pub fn clock(local: i128) -> i128 {
        let (day, time) = split(local);
        i128::from(Self::day(day)) * DAY + time
    }
}

/// How far the zone's clocks are ahead of UTC today, outside summer time.
pub fn standard_offset(zone: &Zone) -> i128 {
    let offset = |day: i128| zone.to_local(day * DAY) - day * DAY;
    let (january, july) = (offset(19_723), offset(19_905));
    january.min(july)
}

/// The zone that Java knows by this name, which may also be like `GMT+08:00` or `PST`.
pub fn java_zone(name: &str) -> Result<Zone> {
    Zone::named(match name {
        "Z" => "UTC",
        "PST" => "America/Los_Angeles",
        "CST" => "America/Chicago",
        "IST" => "Asia/Kolkata",
        "CTT" => "Asia/Shanghai",
        "JST" => "Asia/Tokyo",
        _ => ["GMT", "UTC"]
            .iter()
            .find_map(|base| name.strip_prefix(base))
            .filter(|rest| rest.contains(':'))
            .unwrap_or(name),
    })
}

/// Other writers copy Spark's schema entry along with a table, so the library that wrote the file must fit too.
fn is_from_spark_2(created_by: &str) -> bool {
    let version = created_by.strip_prefix("parquet-mr version 1.").and_then(|rest| rest.split('.').next());
    version.and_then(|minor| minor.parse::<u32>().ok()).is_some_and(|minor| minor <= 10)
}

#[cfg(test)]
mod tests {
    use tieout_values::calendar::date_of;

    use super::*;

    #[test]
    fn julian_days_keep_their_dates() {
        let dates = [-719_164, REFORM - 1, REFORM, -354_221].map(|day| date_of(Calendar::day(day)));
        assert_eq!(dates, [(1, 1, 1), (1582, 10, 4), (1582, 10, 15), (1000, 3, 1)]);
    }
}
