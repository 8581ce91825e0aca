//! How `generate` draws the values of a column.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::written::given;
use super::{Named, Scalar};

/// How `tieout generate` draws a column's values, within its rules. `check` passes over it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct Drawing {
    /// The share of NULLs. By default 5%, and none in a column that is required, is a key, or is worked out by `sql`.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub nulls: Option<Scalar>,
    /// With `true`, JSON leaves the field out where it is NULL.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub omit: Option<bool>,
    /// The values to draw, each with how often it comes beside the others, as in `{open: 9, closed: 1}`.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub weights: Named<Scalar>,
    /// The least and the greatest number, date or time to draw. For a list or for text, its length.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub between: Option<[Scalar; 2]>,
    /// Shares, each with the value that so many do not exceed, as in `{0%: 1, 50%: 20, 100%: 900}`.
    #[serde(skip_serializing_if = "Named::is_empty")]
    pub quantiles: Named<Scalar>,
    /// How values are spread. By default `uniform`, or `normal` if there is a `mean`.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub distribution: Option<Distribution>,
    /// The mean of the distribution, before it is cut to the column's bounds.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub mean: Option<Scalar>,
    /// Its standard deviation: a number, or a time such as `30d`.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub deviation: Option<Scalar>,
    /// The decimal places of a number, by default 2; or of the seconds of a time, by default none.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub places: Option<u8>,
    /// At most so many different values are drawn.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub distinct: Option<u64>,
    /// Text that looks real. By default, what the column's `format` or its name suggests.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub fake: Option<Fake>,
    /// A regular expression to draw text from, in place of that of `matches`.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// A SQL expression that works the value out from the other columns of its row.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
}

/// How drawn values are spread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Distribution {
    /// Each is as likely as any other.
    Uniform,
    /// Most lie near the `mean`.
    Normal,
    /// Most are small and a few are very large, as amounts of money are. All are above zero.
    Lognormal,
    /// They thin out from the least, as waiting times do.
    Exponential,
    /// The first comes twice as often as the second, and three times as often as the third. It also skews the values
    /// of `in` and of `references`.
    Zipf,
}

/// A kind of text that looks real. The names, and the email address and user name, of one record go together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fake {
    /// A first and a last name.
    Name,
    /// A first name.
    FirstName,
    /// A last name.
    LastName,
    /// A name to log in with.
    Username,
    /// An address at a domain that is kept for examples.
    Email,
    /// An international number, from those that are kept for fiction.
    Phone,
    /// The name of a firm.
    Company,
    /// The title of a job.
    Job,
    /// A street, a city, a state and a postcode.
    Address,
    /// A house number and a street.
    Street,
    /// The name of a town.
    City,
    /// A state of the USA.
    State,
    /// Five digits.
    Postcode,
    /// The name of a country.
    Country,
    /// A country's two letters.
    CountryCode,
    /// A currency's three letters.
    Currency,
    /// One word.
    Word,
    /// Several words.
    Sentence,
    /// A web address.
    Url,
    /// The name of a host.
    Hostname,
    /// An address of a private network.
    Ipv4,
    /// An address from those that are kept for examples.
    Ipv6,
    /// A random UUID.
    Uuid,
    /// Sixteen digits that pass the Luhn test.
    CreditCard,
    /// A bank account number whose check digits are right.
    Iban,
    /// A security's number whose check digit is right.
    Isin,
}
