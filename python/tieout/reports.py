# Written by python/generate.py. Do not edit.
"""The parts of each kind of report. They are those of the JSON report."""

from __future__ import annotations

from typing import Literal, TypeAlias

from ._results import Record, Report, Verdict, WithBreaks, WithCheckBreaks, WithTable, WithTableBreaks

ReportKind: TypeAlias = Literal[
    "diff", "check", "profile", "dedupe", "generate", "sql", "tables", "totals", "manifest", "sample", "usage"
]
KeyOrigin: TypeAlias = Literal["given", "declared", "inferred"]
TypeChange: TypeAlias = Literal["same", "undeclared", "widened", "narrowed", "different"]
Cause: TypeAlias = Literal[
    "became_null",
    "was_null",
    "unreadable",
    "whitespace",
    "letter_case",
    "unicode_form",
    "wrong_encoding",
    "leading_zeros",
    "spreadsheet_date",
    "sign_flipped",
    "day_month_swapped",
    "rounded",
    "truncated",
    "time_shifted",
    "scaled",
    "offset",
    "columns_swapped",
    "constant",
    "recoded",
    "unexplained",
]
Side: TypeAlias = Literal["source", "target"]
BreakKind: TypeAlias = Literal["changed", "only_in_source", "only_in_target"]
RowPatternKind: TypeAlias = Literal["loaded_twice", "copies_dropped", "key_altered"]
Recommendation: TypeAlias = Literal["accept", "repair", "remigrate"]
Failure: TypeAlias = Literal["rows", "columns", "types", "empty"]
Severity: TypeAlias = Literal["fail", "warn"]
Estimated: TypeAlias = Literal["distinct", "quantiles", "histogram", "commonest", "patterns"]
TotalsFailure: TypeAlias = Literal["totals", "groups", "not_numbers", "columns", "empty"]
FileFate: TypeAlias = Literal["missing", "altered", "extra", "matched"]


class ErrorDetail(Record):
    """The parts of an [`Error`]."""

    message: str
    """What went wrong."""
    file: str | None
    """The file in which it went wrong."""
    line: int | None
    """The line of that file, counted from 1."""
    quote: str | None
    """The text of that line, where the file is one of rules."""
    help: str | None
    """What to try."""


class DiffReport(WithBreaks):
    """How two datasets differ, and why."""

    source: Input
    """The source, and how it was read."""
    target: Input
    """The target, and how it was read."""
    key: list[str]
    """The columns by which rows paired; empty when there was no key."""
    key_origin: KeyOrigin
    """Where the key, or its absence, came from."""
    rows: RowCounts
    """What became of each row."""
    repeated_keys: SidesOfRepeatedKeys
    """Keys that more than one row has. They are not in themselves a difference."""
    columns_only_in_source: list[str]
    """Columns and nested fields that the target lacks. Any fails the diff."""
    columns_only_in_target: list[str]
    """Columns and nested fields that the source lacks. Any fails the diff."""
    columns_ignored: list[str]
    """Columns and nested fields that were left out."""
    columns_masked: list[str]
    """Columns whose values are replaced by `[masked]`."""
    columns: list[ColumnDiff]
    """Every compared column, key included, in the source's order."""
    examples: RowExamples
    """The first rows that only one side has, and the first that share a key."""
    segments: list[Segment]
    """Where the breaks concentrate. Empty when they are spread evenly."""
    patterns: list[RowPattern]
    """What happened to whole rows."""
    health: Health
    """How much is broken, and what to do."""
    failures: list[Failure]
    """Why the verdict is `fail`; empty otherwise."""
    warnings: list[str]
    """Why a run that did not fail is `warn`, as sentences."""
    relaxations: list[str]
    """What the options relaxed for all columns, such as `letter case is ignored`."""
    allow: str | None
    """The allowance for broken rows, such as `10` or `0.5%`."""


class Input(Record):
    """A dataset, and how it was read."""

    name: str
    """Its name, as the user gave it."""
    format: str
    """Its format, such as `csv`."""
    read: dict[str, str]
    """The reading options in force, whether given or found."""
    where: str | None
    """The condition that chose its rows."""
    notes: list[str]
    """Whatever was out of the ordinary in reading it, such as `skipped 2 title lines`."""


class RowCounts(Record):
    """What became of each row: `source = matched + changed + only_in_source`, and likewise for the target."""

    source: int
    """Rows in the source."""
    target: int
    """Rows in the target."""
    matched: int
    """Pairs in which every cell is equal."""
    changed: int
    """Pairs in which a cell differs."""
    only_in_source: int
    """Source rows without a partner."""
    only_in_target: int
    """Target rows without a partner."""


class SidesOfRepeatedKeys(Record):
    """One of something for each side."""

    source: RepeatedKeys
    """The source's."""
    target: RepeatedKeys
    """The target's."""


class RepeatedKeys(Record):
    """How many keys repeat on one side."""

    keys: int
    """Keys that more than one row has."""
    rows: int
    """The rows that have them."""


class ColumnDiff(Record):
    """How one pair of columns differs."""

    name: str
    """The name in the source. A repeated name has its occurrence after it: `q (2)`."""
    target_name: str | None
    """The name in the target, where it is another."""
    types: TypeChange
    """How the declared type changed."""
    source_type: str | None
    """The declared type in the source, if any."""
    target_type: str | None
    """The declared type in the target, if any."""
    tolerance: str | None
    """The tolerances in force, such as `within 0.01`."""
    changed: int
    """Cells that differ."""
    respelled: int
    """Cells that spell one value in two ways, such as `1.50` and `1.5`. They match."""
    tolerated: int
    """Cells that match only through a tolerance, `--trim` or `--ignore-case`."""
    causes: list[CauseCount]
    """Why the cells differ, commonest first. Their counts add up to `changed`."""
    commonest: list[CommonChange]
    """The commonest changes from one value to another, among those that occur more than once."""
    examples: list[CellExample]
    """The first changed cells, with at least one for each cause."""


class CauseCount(Record):
    """One cause in one column. A cause with two details, such as two shifts, stands twice."""

    cause: Cause
    """The cause."""
    cells: int
    """Exactly how many cells it explains."""
    detail: str
    """A phrase that stands alone, such as `cut to 40 characters`, `shifted by -5 hours` or `became NULL`."""
    example: CellExample
    """The first cell that it explains."""


class CellExample(Record):
    """One changed cell."""

    key: list[str | None]
    """The row's key, one value for each key column."""
    source: str | None
    """The whole value in the source."""
    target: str | None
    """The whole value in the target."""
    cause: Cause
    """Why they differ."""
    at: SidesOfPlace
    """Where the row stands on each side."""


class SidesOfPlace(Record):
    """One of something for each side."""

    source: Place
    """The source's."""
    target: Place
    """The target's."""


class Place(Record):
    """Where a row stands in its dataset."""

    file: str | None
    """The file, where the dataset has several."""
    line: int
    """The line on which the row starts in a text file, else its row number. Both count from 1."""


class CommonChange(Record):
    """One old value that became one new value in several rows."""

    cells: int
    """Exactly how many cells changed so."""
    key: list[str | None]
    """The row's key, one value for each key column."""
    source: str | None
    """The whole value in the source."""
    target: str | None
    """The whole value in the target."""
    cause: Cause
    """Why they differ."""
    at: SidesOfPlace
    """Where the row stands on each side."""


class RowExamples(Record):
    """Example rows. Each has one value for each of the report's `columns`."""

    only_in_source: list[RowExample]
    """The first source rows without a partner."""
    only_in_target: list[RowExample]
    """The first target rows without a partner."""
    repeated: list[RepeatedExample]
    """The first row of each of the first repeated keys."""


class RowExample(Record):
    """One row."""

    values: list[str | None]
    """Its values."""
    at: Place
    """Where it stands."""


class RepeatedExample(Record):
    """A key that several rows of one side have."""

    side: Side
    """The side on which it repeats."""
    key: list[str | None]
    """The key, one value for each key column."""
    rows: int
    """How many rows have it there."""
    at: Place
    """Where the first of them stands."""


class Segment(Record):
    """A condition under which breaks concentrate. It is on the target for `only_in_target`, else on the source."""

    breaks: BreakKind
    """The kind of break."""
    column: str | None
    """For `changed`, the column whose changes concentrate; absent where it is changed rows as a whole."""
    where: str
    """The condition, in SQL."""
    rows: int
    """Exactly how many of those breaks meet it."""
    share_of_all_rows: float
    """The share of all that side's rows that meet it, from 0 to 1."""
    estimated: bool
    """Whether that share is a repeatable estimate from a sample."""


class RowPattern(Record):
    """Something that happened to whole rows."""

    pattern: RowPatternKind
    """What happened."""
    rows: int
    """Exactly how many rows it explains."""
    detail: str
    """A sentence, such as `212 extra rows are copies of rows that matched: a batch was loaded twice.`"""


class Health(Record):
    """How much of the data is broken, and what to do."""

    broken_rows: int
    """Rows lost, doubled, nulled or changed."""
    broken_share: float
    """Their share of matched and broken rows together, from 0 to 1."""
    recommendation: Recommendation
    """What to do."""


class CheckReport(WithCheckBreaks, WithTable):
    """The findings of `tieout check`."""

    data: Input
    """What was read."""
    rules: str | None
    """The rule file."""
    row_count: int
    """How many rows the data has."""
    checks: list[CheckResult]
    """One result for each declared check, in the order of the rules."""
    health: Health
    """A row is broken if it fails any check whose severity is `fail`."""
    empty: bool
    """Whether the run failed for having no rows."""
    warnings: list[str]
    """Whatever, beside the checks, turns a pass into a warning."""
    columns_masked: list[str]
    """The columns whose values are hidden."""
    out: str | None
    """The file that holds the rows that passed."""


class CheckResult(Record):
    """The result of one check."""

    name: str
    """Its name, such as `age.max`."""
    verdict: Verdict
    """How it ended. A check that had nothing to evaluate warns."""
    failed_rows: int | None
    """How many rows fail it, for a check that judges rows. For `sql`, how many its query returned."""
    evaluated_rows: int | None
    """How many rows it looked at, which leaves out those that it passed over."""
    failed_groups: int | None
    """How many groups fail it, for a check that judges the groups of `by`."""
    evaluated_groups: int | None
    """How many groups it looked at."""
    rule: str
    """What it asks, in words."""
    detail: str | None
    """What was found, such as `avg(price) is 12.5`."""
    description: str | None
    """What its author wrote about it."""
    severity: Severity
    """What its failure means for the run."""
    allow: str | None
    """How many failures it allows, as a count or a share."""
    columns: list[str]
    """The names of the values in its examples."""
    examples: list[CheckExample]
    """Its first failures."""
    error: ErrorDetail | None
    """Why it could not be run."""


class CheckExample(Record):
    """A row or a group that fails a check."""

    at: Place | None
    """Where it stands, if it is a row of the data."""
    values: list[str | None]
    """One value for each of the check's `columns`."""


class TablesReport(WithTableBreaks):
    """How the tables of two databases or folders differ."""

    source: str
    """The database or the folder of the source, without its credentials."""
    target: str
    """The same of the target."""
    tables: list[TableReport]
    """Every table that was chosen, in order of name."""
    tables_only_in_source: list[str]
    """Tables that the target lacks. Any fails the run."""
    tables_only_in_target: list[str]
    """Tables that the source lacks. Any fails the run."""
    tables_left_out: list[str]
    """Tables that `--tables` did not choose."""
    empty: bool
    """Whether the run failed because no table has a row."""


class TableReport(Record):
    """How one table differs. It has the fields of a diff's report, or else `only_in` or `error`."""

    name: str
    """Its name in the source, or in the target if only that has it."""
    kind: ReportKind
    """Always `diff`."""
    verdict: Verdict
    """How its diff ended."""
    only_in: Side | None
    """The one side that has it, where the other does not."""
    error: ErrorDetail | None
    """Why it could not be compared."""
    source: Input | None
    """The source, and how it was read."""
    target: Input | None
    """The target, and how it was read."""
    key: list[str]
    """The columns by which rows paired; empty when there was no key."""
    key_origin: KeyOrigin | None
    """Where the key, or its absence, came from."""
    rows: RowCounts | None
    """What became of each row."""
    repeated_keys: SidesOfRepeatedKeys | None
    """Keys that more than one row has. They are not in themselves a difference."""
    columns_only_in_source: list[str]
    """Columns and nested fields that the target lacks. Any fails the diff."""
    columns_only_in_target: list[str]
    """Columns and nested fields that the source lacks. Any fails the diff."""
    columns_ignored: list[str]
    """Columns and nested fields that were left out."""
    columns_masked: list[str]
    """Columns whose values are replaced by `[masked]`."""
    columns: list[ColumnDiff]
    """Every compared column, key included, in the source's order."""
    examples: RowExamples | None
    """The first rows that only one side has, and the first that share a key."""
    segments: list[Segment]
    """Where the breaks concentrate. Empty when they are spread evenly."""
    patterns: list[RowPattern]
    """What happened to whole rows."""
    health: Health | None
    """How much is broken, and what to do."""
    failures: list[Failure]
    """Why the verdict is `fail`; empty otherwise."""
    warnings: list[str]
    """Why a run that did not fail is `warn`, as sentences."""
    relaxations: list[str]
    """What the options relaxed for all columns, such as `letter case is ignored`."""
    allow: str | None
    """The allowance for broken rows, such as `10` or `0.5%`."""
    breaks: str | None
    """The folder that holds every break."""


class ProfileReport(Report):
    """The findings of `tieout profile`."""

    data: Input
    """What was read."""
    row_count: int
    """How many rows it has."""
    columns: list[ColumnProfile]
    """Each column, followed by the fields inside it."""
    candidate_keys: list[list[str]]
    """Sets of columns that hold no NULL and are different in every row, the likeliest key first."""
    suggested: Suggested | None
    """The rule file that was drafted."""


class ColumnProfile(Record):
    """What one column holds, or one field inside a column. Whatever does not apply to its type is left out."""

    name: str | None
    """Its name, or a path such as `address.zip` or `items[].price`."""
    type: str | None
    """What all its values are: a type as rules name it, or `list`, `struct`, `map`, `binary`, `interval`, `mixed`, or `empty` where nothing says."""
    declared: str | None
    """The type that the data declares."""
    cells: int
    """How many cells it has: one for each row or, inside a list, for each element."""
    nulls: int
    """How many of them are NULL."""
    distinct: int | None
    """How many different values it has, without NULL."""
    min: str | None
    """Its least value, apart from NaN and the infinities."""
    max: str | None
    """Its greatest value, apart from NaN and the infinities."""
    mean: str | None
    """The mean of all its finite numbers, rounded."""
    min_length: int | None
    """The fewest characters in a text, or elements in a list or a map."""
    max_length: int | None
    """The most."""
    quantiles: list[Percentile]
    """Its quantiles, in rising order."""
    histogram: list[Bin]
    """How its values are spread over equal stretches of its range."""
    commonest: list[Frequency]
    """The values that it has most often."""
    patterns: list[Frequency]
    """The commonest shapes of its text: `9` is a digit, `A` a capital, and `a` any run of small letters."""
    types: list[Frequency]
    """Where its values are of several types, how many are of each."""
    estimated: list[Estimated]
    """The figures above that are estimates. All others are exact."""
    masked: bool
    """Whether it is masked, so that nothing is said of its values but how many they are."""
    notes: list[str]
    """What is worth a look."""
    doubt: str | None
    """Why its values could not be read as the numbers or dates that they seem to be, and what to try."""


class Percentile(Record):
    """The least value that a share of all values does not exceed."""

    percent: int
    """The share, in percent: 50 is the median."""
    value: str
    """The value."""


class Bin(Record):
    """One bar of a histogram."""

    from_: str
    """The least value that it holds."""
    below: str
    """Where the next bar starts."""
    count: int
    """How many cells it holds."""


class Frequency(Record):
    """How many cells have one value, pattern or type."""

    value: str
    """The value, the pattern or the type."""
    count: int
    """How many cells have it."""


class Suggested(Record):
    """A rule file that was drafted."""

    file: str
    """Where it was written."""
    rules: int
    """How many rules it has."""


class DedupeReport(WithTable):
    """The findings of `tieout dedupe`."""

    data: Input
    """What was read."""
    out: str
    """The file that was written."""
    key: list[str]
    """The columns that make rows copies of each other; empty for all."""
    rows_read: int
    """Rows read."""
    rows_written: int
    """Rows written."""
    rows_repeated: int
    """Written rows that stand for more than one."""


class GenerateReport(Report):
    """The findings of `tieout generate`."""

    seed: int
    """The seed that gives these rows again."""
    generated: list[Generated]
    """Each table that was written, in the order of the models."""


class Generated(Record):
    """One table that was generated."""

    name: str
    """Its name."""
    model: str | None
    """The file of its model."""
    out: str
    """The file that was written."""
    columns: list[str]
    """The names of its columns."""
    row_count: int
    """How many rows it has, with the invalid ones."""
    covering: Covering | None
    """What its first rows cover."""
    invalid: list[BrokenRule]
    """The rules that its last rows break, or were meant to."""
    skipped: list[str]
    """The rules that were skipped."""
    warnings: list[str]
    """Whatever turns a pass into a warning."""
    notes: list[str]
    """What else is worth knowing."""


class Covering(Record):
    """A covering array."""

    strength: int
    """How many columns each combination has."""
    rows: int
    """How many rows the array has."""
    least_rows: int
    """No such array has fewer rows than this."""
    covered: int
    """How many combinations it covers, which is all that the constraints allow."""
    ruled_out: int
    """How many combinations the constraints rule out."""
    factors: list[Factor]
    """The columns whose values it combines."""


class Factor(Record):
    """One column of a covering array."""

    name: str
    """Its name."""
    values: list[str | None]
    """The values, or kinds of value, that are combined."""
    ruled_out: list[str | None]
    """Those that the constraints allow in no row."""


class BrokenRule(Record):
    """A rule that rows were to break on purpose."""

    name: str
    """Its name, as the column `_invalid` has it."""
    rows: int
    """How many rows break it and nothing else."""
    why_not: str | None
    """Why none does, if none does."""


class SqlReport(WithTable):
    """The findings of `tieout sql`."""

    inputs: list[Input]
    """The datasets that the query read."""
    columns: list[str]
    """The names of the result's columns."""
    row_count: int
    """How many rows the result has."""
    rows: list[list[str | None]]
    """Its first rows; fewer than `row_count` when the result is long, and none when it went to `out`."""
    out: str | None
    """The file that holds the result."""


class TotalsReport(Report):
    """The findings of `tieout totals`."""

    source: Input
    """How the source was read."""
    target: Input
    """How the target was read."""
    rejects: Input | None
    """How the rejected rows were read."""
    rows: BalanceOfInt
    """How many rows there are."""
    column_counts: SidesOfInt
    """How many columns each side has, ignored ones included."""
    columns_only_in_source: list[str]
    """Columns that the target lacks. They fail the run."""
    columns_only_in_target: list[str]
    """Columns that the source lacks. They fail the run."""
    columns_ignored: list[str]
    """Columns that were left out."""
    columns_masked: list[str]
    """Columns whose values and sums are hidden."""
    columns: list[TotalledColumn]
    """The totals of each column over all rows."""
    groups: Groups | None
    """The totals by group, if they were asked for."""
    failures: list[TotalsFailure]
    """Every reason for the verdict `fail`."""
    warnings: list[str]
    """Every reason for the verdict `warn`."""


class BalanceOfInt(Record):
    """One total, in each dataset."""

    source: int
    """In the source."""
    target: int
    """In the target."""
    rejected: int | None
    """In the rejected rows, if there is such a dataset."""
    difference: str
    """The target's plus the rejected, less the source's, as an exact number."""
    agrees: bool
    """Whether the difference is 0, or within a tolerance."""


class SidesOfInt(Record):
    """One of something for each side."""

    source: int
    """The source's."""
    target: int
    """The target's."""


class TotalledColumn(Record):
    """A column with its totals over all rows."""

    name: str
    """Its name in the source."""
    nulls: BalanceOfInt
    """How many of its cells are NULL."""
    sum: BalanceOfStr | None
    """The exact sum of its finite numbers, if it was summed."""
    not_numbers: BalanceOfInt | None
    """How many cells of a summed column are neither NULL nor a number."""
    nan: BalanceOfInt | None
    """How many are NaN."""
    infinite: BalanceOfInt | None
    """How many are infinite and above 0."""
    negative_infinite: BalanceOfInt | None
    """How many are infinite and below 0."""
    target_name: str | None
    """Its name in the target, where that is another."""
    tolerance: str | None
    """The tolerance on its sums, such as `within 0.01`."""
    tolerated: int
    """How many of its sums, over all rows or of a group, agree only through the tolerance."""
    broken_groups: int
    """In how many groups one of its totals differs."""
    lacks_numbers: bool
    """Whether it was named as a column of numbers, and the target holds something else in it."""
    first_not_number: StrayValue | None
    """The first value that its sum leaves out for being no number, in the target if there is one there."""


class BalanceOfStr(Record):
    """One total, in each dataset."""

    source: str
    """In the source."""
    target: str
    """In the target."""
    rejected: str | None
    """In the rejected rows, if there is such a dataset."""
    difference: str
    """The target's plus the rejected, less the source's, as an exact number."""
    agrees: bool
    """Whether the difference is 0, or within a tolerance."""


class StrayValue(Record):
    """A value, and where it stands."""

    dataset: str
    """The name of its dataset."""
    at: Place
    """Its row."""
    value: str | None
    """The value as it was written."""


class Groups(Record):
    """How the groups of a roll-up fared: each is counted once."""

    by: list[str]
    """The columns that make the groups."""
    matched: int
    """Groups whose totals all agree."""
    changed: int
    """Groups on both sides in which a total differs."""
    only_in_source: int
    """Groups that neither the target nor the rejects have."""
    only_in_target: int
    """Groups that the source lacks."""
    examples: list[GroupTotals]
    """The first groups that break and then, if there is room, the first that do not."""


class GroupTotals(Record):
    """The totals of one group."""

    key: list[str | None]
    """Its value in each of the columns that make the groups."""
    agrees: bool
    """Whether all its totals agree."""
    rows: BalanceOfInt
    """How many rows it has."""
    columns: list[ColumnTotals]
    """The totals of each column."""


class ColumnTotals(Record):
    """The totals of one column over some rows. Counts other than `nulls` are left out where they are all 0."""

    name: str
    """Its name in the source."""
    nulls: BalanceOfInt
    """How many of its cells are NULL."""
    sum: BalanceOfStr | None
    """The exact sum of its finite numbers, if it was summed."""
    not_numbers: BalanceOfInt | None
    """How many cells of a summed column are neither NULL nor a number."""
    nan: BalanceOfInt | None
    """How many are NaN."""
    infinite: BalanceOfInt | None
    """How many are infinite and above 0."""
    negative_infinite: BalanceOfInt | None
    """How many are infinite and below 0."""


class ManifestReport(Report):
    """The findings of `tieout manifest`."""

    data: str
    """The location of the data."""
    manifest: str | None
    """The manifest, unless only a feed's own records were checked."""
    written: bool
    """Whether the manifest was written, rather than verified."""
    files: FileCounts
    """What became of the files. A table or a topic counts as one."""
    bytes: int | None
    """The bytes of the files that were read."""
    records: int | None
    """The records, rows or messages that were counted."""
    measures: list[str]
    """What was measured, such as `bytes` and `sha256`."""
    entries: list[ManifestEntry]
    """Every file that is missing, extra or altered, and then the first that are not."""
    empty: bool
    """Whether the run fails for having seen no rows."""
    deadline_missed: str | None
    """The `--wait` that ran out, if one did."""
    notes: list[str]
    """Whatever was passed over, accepted or out of the ordinary."""
    warnings: list[str]
    """Every reason for the verdict `warn`."""


class FileCounts(Record):
    """How many files met each fate. Those that `--allow-missing` or `--allow-extra` accept are not counted."""

    matched: int
    """Files that are as expected."""
    altered: int
    """Files that are not."""
    missing: int
    """Files that only the manifest has."""
    extra: int
    """Files that the manifest lacks."""


class ManifestEntry(Record):
    """One file, table or topic."""

    name: str
    """Its name, which for a file is relative to the data's folder."""
    fate: FileFate
    """What became of it."""
    measures: list[Measure]
    """What was measured."""


class Measure(Record):
    """One thing that was measured."""

    name: str
    """What it is, such as `sha256` or `trailer count`."""
    expected: str
    """What the manifest, the header or the trailer says."""
    found: str
    """What the data shows."""
    agrees: bool
    """Whether the two agree."""


class SampleReport(Report):
    """The findings of `tieout sample`."""

    out: str
    """The folder that was written to."""
    strength: int
    """How many blocks make a combination."""
    sampled: list[SampledTable]
    """Each table."""
    references: list[KeptReference]
    """The references that were kept whole."""
    queries: list[CoveredQuery]
    """The queries that were covered."""
    warnings: list[str]
    """Why the verdict is not `pass`."""


class SampledTable(Record):
    """One table of a sample."""

    name: str
    """Its name, as queries know it."""
    data: Input
    """What was read."""
    file: str
    """The file or folder that holds its sample."""
    model: str
    """The rule file that holds its blocks."""
    rows_read: int
    """Rows read."""
    rows_written: int
    """Rows written."""
    reasons: SampleReasons
    """The written rows, by the first reason for which each is there."""
    rows_gone: int
    """Rows of an earlier sample that are no longer in the data."""
    coverage: list[BlockCoverage]
    """Single blocks, then pairs and triples as far as the strength goes."""
    blocks: list[SampledBlock]
    """The blocks, column by column."""
    dependencies: list[str]
    """What the data shows of how its columns depend on each other."""
    pseudonymized: list[str]
    """The columns whose values were replaced."""


class SampleReasons(Record):
    """Why rows are in a sample."""

    earlier: int
    """They were in the sample that was updated."""
    queries: int
    """A query needs them."""
    blocks: int
    """They cover blocks."""
    references: int
    """Other rows refer to them."""
    filling: int
    """They fill it up."""


class BlockCoverage(Record):
    """The combinations of so many blocks."""

    in_data: int
    """How many occur in the data."""
    in_sample: int
    """How many occur in the sample."""


class SampledBlock(Record):
    """One block, in the data and in the sample."""

    column: str | None
    """Its column or nested field; none for a block of whole rows."""
    name: str
    """What it holds."""
    alone: bool
    """Whether it is covered by itself only, and not in combinations."""
    in_data: int
    """Its rows in the data."""
    in_sample: int
    """Its rows in the sample."""


class KeptReference(Record):
    """A reference from one table of a sample to another, or to itself."""

    table: str
    """The table that refers."""
    columns: list[str]
    """Its columns."""
    to_table: str
    """The table that is referred to."""
    to_columns: list[str]
    """Its columns."""
    orphans: int
    """Rows of the sample that refer to nothing, since they do so in the data."""


class CoveredQuery(Record):
    """One query that a sample is for."""

    name: str
    """Its file, with its number if that has several."""
    rows: int | None
    """How many rows it gives on the sample, if it runs there."""
    covered: int
    """How many of its cases the sample covers."""
    not_covered: list[str]
    """Its cases for which no rows were found in the data."""
    problem: str | None
    """Why some or all of it could not be followed."""
