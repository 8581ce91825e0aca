//! Text read as a number, a date and every other kind of value. After a line of options, each line is one value.
#![no_main]

use std::hint::black_box;

use tieout_values::calendar::Zone;
use tieout_values::spelling::{Evidence, Given, Spelling};
use tieout_values::{Value, text};

fn check(value: &str, spelling: &Spelling, zone: Option<&Zone>) {
    let mut seen = Evidence::default();
    let [plain, expected] = [false, true].map(|expected| text::number(value, spelling, expected, &mut seen));
    assert!(plain.is_none() || plain == expected, "what is a number anyway is the same where one is expected");
    if let Some(number) = expected {
        assert_eq!(text::plain_number(&number.to_string()), Some(number), "a number reads back as it is shown");
    }
    let stamps = [false, true].map(|expected| text::stamp(value, spelling, expected, &mut seen));
    let values = [
        text::time_of_day(value).map(|nanos| Value::Time(nanos.into())),
        text::interval(value),
        text::uuid(value).map(Value::Uuid),
        text::boolean(value, true).map(Value::Bool),
        text::not_finite(value, true).map(Value::Float),
        text::json(value),
    ];
    let instants = stamps.map(|stamp| Some(Value::Instant(stamp?.instant(zone))));
    values.iter().chain(&instants).flatten().for_each(|value| drop(black_box(value.to_string())));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (options, values) = tieout_fuzz::split_options(input);
    let (given, values) = (Given::new(&options).unwrap_or_default(), String::from_utf8_lossy(values));
    let zone = options.timezone.and_then(|zone| Zone::named(&zone).ok());
    values.lines().for_each(|value| check(value, &given.settle(Evidence::of(value)).spelling, zone.as_ref()));
});
