//! Every type, with its extreme values and the nearest other value to each.

/// A column's type in PostgreSQL, in MySQL and in Arrow, any of which may be lacking, and pairs of its values.
/// Values are written as both servers and Arrow read them.
pub struct Type(pub &'static str, pub &'static str, pub &'static str, pub &'static [[&'static str; 2]]);

/// These stand for NULL, and for text of a megabyte that ends with the next character.
pub const NULL: &str = "NULL";
pub const LONG: &str = "LONG";

const WIDEST: &str = "99999999999999999999999999999999999.999999999999999999999999999999";
const NEXT_WIDEST: &str = "99999999999999999999999999999999999.999999999999999999999999999998";
const UUID: [&str; 2] = ["ffffffff-ffff-4fff-bfff-ffffffffffff", "ffffffff-ffff-4fff-bfff-fffffffffffe"];

pub const TYPES: &[Type] = &[
    Type("boolean", "tinyint(1)", "Boolean", &[["1", "0"], ["0", NULL]]),
    Type("smallint", "tinyint(1)", "Int8", &[["127", "1"], ["-128", "-127"]]),
    Type("smallint", "smallint", "Int16", &[["-32768", "-32767"]]),
    Type("integer", "mediumint unsigned zerofill", "Int32", &[["16777215", "16777214"], ["0", NULL]]),
    Type("integer", "int", "Int32", &[["-2147483648", "-2147483647"]]),
    Type("bigint", "int unsigned", "UInt32", &[["4294967295", "4294967294"]]),
    Type("bigint", "bigint", "Int64", &[["9223372036854775807", "9223372036854775806"], ["10", "1"]]),
    Type("numeric(20)", "bigint unsigned", "UInt64", &[["18446744073709551615", "18446744073709551614"]]),
    Type(
        "numeric(18, 3)",
        "decimal(18, 3)",
        "Decimal128(18, 3)",
        &[["-999999999999999.999", "-999999999999999.998"], ["0.001", "0"], ["100", "10"]],
    ),
    Type(
        "numeric(38, 10)",
        "decimal(38, 10)",
        "Decimal128(38, 10)",
        &[
            ["9999999999999999999999999999.9999999999", "9999999999999999999999999999.9999999998"],
            ["-0.0000000001", "0.0000000001"],
        ],
    ),
    Type("numeric(65, 30)", "decimal(65, 30)", "Decimal256(65, 30)", &[[WIDEST, NEXT_WIDEST]]),
    Type(
        "numeric",
        "decimal(65, 30)",
        "Decimal256(65, 30)",
        &[[WIDEST, NEXT_WIDEST], ["1.50", "1.500000000000000000000000000001"]],
    ),
    Type(
        "real",
        "float",
        "Float32",
        &[["3.4028233e38", "3.402823e38"], ["1.0000001", "1"], ["1.1754944e-38", "1.1754945e-38"]],
    ),
    Type(
        "float8",
        "double",
        "Float64",
        &[
            ["1.7976931348623157e308", "1.7976931348623155e308"],
            ["-1.2345678901234566e-300", "-1.2345678901234568e-300"],
            ["0.30000000000000004", "0.3"],
            ["5e-324", "0"],
        ],
    ),
    Type(
        "varchar(20)",
        "varchar(20) charset utf8mb4",
        "Utf8",
        &[
            ["", NULL],
            ["a", "A"],
            ["a", "a "],
            ["\u{e9}", "e\u{301}"],
            ["\u{1f600}", "\u{1f601}"],
            ["it's \\N,\"\t\n", "it's \\N,\"\t\n\n"],
        ],
    ),
    Type("text", "varchar(5) charset latin1", "Utf8", &[["\u{20ac}\u{ff}", "\u{20ac}y"]]),
    Type("char(5)", "char(5)", "", &[["ab", " ab"], ["", NULL]]),
    Type("text", "longtext charset utf8mb4", "Utf8", &[["LONGa", "LONGb"]]),
    Type("mood", "enum('sad', 'glad')", "Utf8", &[["sad", "glad"]]),
    Type("bytea", "blob", "Binary", &[["00ff", "00ff00"], ["", NULL], ["61", "41"]]),
    Type("uuid", "char(36)", "Utf8", &[UUID]),
    Type(
        "jsonb",
        "json",
        "Utf8",
        &[
            [r#"{"a": [1, "é"], "b": null}"#, r#"{"a": ["1", "é"], "b": null}"#],
            ["9007199254740993", "9007199254740992"],
            ["null", NULL],
        ],
    ),
    Type("date", "date", "Date32", &[["0001-01-01", "0001-01-02"], ["9999-12-31", "9999-12-30"], ["1582-10-10", NULL]]),
    Type(
        "timestamp",
        "datetime(6)",
        "Timestamp(µs)",
        &[
            ["9999-12-31 23:59:59.999999", "9999-12-31 23:59:59.999998"],
            ["0001-01-01 00:00:00", "0001-01-01 00:00:00.000001"],
            ["2024-03-31 02:30:10", "2024-03-31 02:30:01"],
        ],
    ),
    Type("timestamp", "date", "Date32", &[["2024-02-29", "2024-03-01"]]),
    Type(
        "timestamptz",
        "timestamp(6) null",
        "Timestamp(µs, \"+00:00\")",
        &[
            ["2038-01-19 03:14:07.999999", "2038-01-19 03:14:07.999998"],
            ["1970-01-01 00:00:01", "1970-01-01 00:00:01.000001"],
        ],
    ),
    Type("time", "time(6)", "Time64(µs)", &[["23:59:59.999999", "23:59:59.999998"], ["00:00:00", "00:00:00.000001"]]),
    // Only PostgreSQL has these.
    Type("real", "", "Float32", &[["NaN", "Infinity"], ["1e-45", "0"]]),
    Type("float8", "", "Float64", &[["-Infinity", "Infinity"], ["NaN", NULL]]),
    Type("numeric(9, 2)", "", "", &[["NaN", NULL], ["1.25", "1.26"]]),
    Type("numeric(3, -2)", "", "Int64", &[["99900", "99800"]]),
    Type("numeric", "", "", &[["Infinity", "-Infinity"], ["1e131071", "2e131071"], ["1e-16383", "0"]]),
    Type("numeric(200, 100)", "", "", &[["1e99", "1.0000000000000000000000000000000000000000000000000000001e99"]]),
    Type("money", "", "Decimal128(19, 2)", &[["92233720368547758.07", "92233720368547758.06"]]),
    Type("price", "", "Decimal128(7, 2)", &[["99999.99", "99999.98"]]),
    Type("oid", "", "UInt32", &[["4294967295", "4294967294"]]),
    Type(
        "date",
        "",
        "",
        &[["infinity", "5874897-12-31"], ["-infinity", "4713-01-01 BC"], ["0001-01-01 BC", "0001-01-01"]],
    ),
    Type(
        "timestamptz",
        "",
        "",
        &[["infinity", "-infinity"], ["294276-12-31 23:59:59.999999", "294276-12-31 23:59:59.999998"]],
    ),
    Type("time", "", "", &[["24:00:00", "00:00:00"]]),
    Type("timetz", "", "Utf8", &[["12:00:00+01", "11:00:00+00"]]),
    Type(
        "interval",
        "",
        "",
        &[
            ["178000000 years", "178000000 years 0.000001 seconds"],
            ["1 month", "30 days"],
            ["-2562047788 hours", "-2562047788 hours 0.000001 seconds"],
        ],
    ),
    Type("json", "", "Utf8", &[[r#"{"a": 1e400}"#, r#"{"a": 1e401}"#]]),
    Type(
        "int[]",
        "",
        "",
        &[["{1,NULL}", "{1}"], ["{}", NULL], ["{{1,2},{3,4}}", "{1,2,3,4}"], ["[0:1]={1,2}", "{1,2}"]],
    ),
    Type("text[]", "", "", &[[r#"{"a,b"}"#, "{a,b}"], ["{NULL}", r#"{"NULL"}"#]]),
    Type("numeric[]", "", "", &[["{1.5,NaN}", "{1.5,NULL}"], ["{0.001}", "{0.0010000000001}"]]),
    Type("timestamptz[]", "", "", &[["{2024-01-01}", r#"{"2024-01-01 00:00:00.000001"}"#]]),
    Type("mood[]", "", "", &[["{sad,glad}", "{glad,sad}"]]),
    Type("jsonb[]", "", "", &[[r#"{"[1]"}"#, r#"{"[2]"}"#]]),
    Type("inet", "", "Utf8", &[["10.0.0.1", "10.0.0.1/31"]]),
    Type("varbit", "", "Utf8", &[["0101", "101"]]),
    Type("int4range", "", "Utf8", &[["[1,5)", "[1,6)"]]),
    Type("point", "", "Utf8", &[["(0.30000000000000004,1)", "(0.3,1)"]]),
    Type("xml", "", "Utf8", &[["<a>1</a>", "<a>1 </a>"]]),
    Type("pair", "", "Utf8", &[["(,)", NULL], ["(1,a)", "(1,b)"]]),
    // Only MySQL and MariaDB have these.
    Type("", "date", "", &[["0000-00-00", NULL], ["2024-00-10", "2024-00-11"], ["2024-02-30", "2024-03-01"]]),
    Type("", "datetime(6)", "", &[["0000-00-00 00:00:00", "0000-00-00 00:00:00.000001"]]),
    Type("", "timestamp null", "", &[["0000-00-00 00:00:00", NULL]]),
    Type("", "time(6)", "", &[["-838:59:58.999999", "-838:59:58.999998"], ["25:00:00", "01:00:00"]]),
    Type("", "year", "Int16", &[["2155", "2154"], ["0000", "2000"]]),
    Type("", "bit(64)", "UInt64", &[["18446744073709551615", "18446744073709551614"]]),
    Type("", "bit(1)", "Boolean", &[["1", "0"]]),
    Type("", "float(12, 2)", "Float32", &[["1234567.25", "1234567.5"]]),
    Type("", "decimal(6, 2) zerofill", "Decimal128(6, 2)", &[["1.5", "1.51"]]),
    Type("", "set('a', 'b')", "Utf8", &[["a,b", "a"], ["", NULL]]),
    Type("", "binary(2)", "Binary", &[["0000", "0001"]]),
];
