//! The few messages of Spark Connect that tieout uses, with only the fields that it uses.

use tonic_prost::prost;

macro_rules! messages {
    ($(struct $name:ident { $(#[prost($($how:tt)*)] $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, PartialEq, prost::Message)]
        #[prost(prost_path = "prost")]
        pub struct $name { $(#[prost($($how)*)] pub $field: $type,)* }
    )*};
}

messages! {
    struct Nothing {}
    struct User {
        #[prost(string, tag = "1")] id: String,
    }

    struct Configure {
        #[prost(string, tag = "1")] session: String,
        #[prost(message, optional, tag = "2")] user: Option<User>,
        #[prost(message, optional, tag = "3")] operation: Option<Configuring>,
        #[prost(string, tag = "4")] client: String,
    }
    struct Configuring {
        #[prost(message, optional, tag = "1")] set: Option<Pairs>,
    }
    struct Pairs {
        #[prost(message, repeated, tag = "1")] pairs: Vec<Pair>,
    }
    struct Pair {
        #[prost(string, tag = "1")] key: String,
        #[prost(string, tag = "2")] value: String,
    }
    struct Configured {
        #[prost(string, optional, tag = "4")] server_session: Option<String>,
    }

    struct Execute {
        #[prost(string, tag = "1")] session: String,
        #[prost(message, optional, tag = "2")] user: Option<User>,
        #[prost(message, optional, tag = "3")] plan: Option<Plan>,
        #[prost(string, tag = "4")] client: String,
        #[prost(message, optional, tag = "5")] option: Option<RequestOption>,
        #[prost(string, tag = "6")] operation: String,
        #[prost(string, optional, tag = "8")] server_session: Option<String>,
    }
    struct RequestOption {
        #[prost(message, optional, tag = "1")] reattach: Option<Reattachable>,
    }
    struct Reattachable {
        #[prost(bool, tag = "1")] on: bool,
    }
    struct Plan {
        #[prost(message, optional, tag = "1")] root: Option<Relation>,
        #[prost(message, optional, tag = "2")] command: Option<Command>,
    }
    struct Relation {
        #[prost(message, optional, tag = "2")] read: Option<Read>,
        #[prost(message, optional, boxed, tag = "3")] project: Option<Box<Project>>,
        #[prost(message, optional, tag = "10")] sql: Option<Sql>,
        #[prost(message, optional, tag = "11")] local: Option<LocalRelation>,
    }
    struct Project {
        #[prost(message, optional, tag = "1")] input: Option<Relation>,
        #[prost(message, repeated, tag = "3")] cells: Vec<Expression>,
    }
    struct Expression {
        #[prost(message, optional, tag = "4")] text: Option<Sql>,
    }
    struct Read {
        #[prost(message, optional, tag = "2")] files: Option<Files>,
    }
    struct Files {
        #[prost(string, tag = "1")] format: String,
        #[prost(string, optional, tag = "2")] schema: Option<String>,
        #[prost(message, repeated, tag = "3")] options: Vec<Pair>,
        #[prost(string, repeated, tag = "4")] paths: Vec<String>,
    }
    struct Sql {
        #[prost(string, tag = "1")] query: String,
    }
    struct LocalRelation {
        #[prost(bytes = "vec", tag = "1")] data: Vec<u8>,
    }
    struct Command {
        #[prost(message, optional, tag = "3")] view: Option<CreateView>,
        #[prost(message, optional, tag = "5")] sql: Option<Sql>,
    }
    struct CreateView {
        #[prost(message, optional, tag = "1")] input: Option<Relation>,
        #[prost(string, tag = "2")] name: String,
    }

    struct Executed {
        #[prost(message, optional, tag = "2")] batch: Option<ArrowBatch>,
        #[prost(message, optional, tag = "7")] schema: Option<DataType>,
        #[prost(string, tag = "13")] response: String,
        #[prost(message, optional, tag = "14")] complete: Option<Nothing>,
        #[prost(string, optional, tag = "15")] server_session: Option<String>,
    }
    struct ArrowBatch {
        #[prost(uint64, tag = "1")] rows: u64,
        #[prost(bytes = "vec", tag = "2")] data: Vec<u8>,
        #[prost(uint64, optional, tag = "3")] start: Option<u64>,
    }
    struct DataType {
        #[prost(message, optional, tag = "12")] char: Option<Nothing>,
        #[prost(message, optional, tag = "21")] members: Option<Members>,
        #[prost(message, optional, tag = "25")] variant: Option<Nothing>,
    }
    struct Members {
        #[prost(message, repeated, tag = "1")] members: Vec<Member>,
    }
    struct Member {
        #[prost(message, optional, tag = "2")] data_type: Option<DataType>,
        #[prost(string, tag = "4")] metadata: String,
    }

    struct Reattach {
        #[prost(string, tag = "1")] session: String,
        #[prost(message, optional, tag = "2")] user: Option<User>,
        #[prost(string, tag = "3")] operation: String,
        #[prost(string, tag = "4")] client: String,
        #[prost(string, optional, tag = "5")] after: Option<String>,
        #[prost(string, optional, tag = "6")] server_session: Option<String>,
    }
    struct ReleaseExecute {
        #[prost(string, tag = "1")] session: String,
        #[prost(message, optional, tag = "2")] user: Option<User>,
        #[prost(string, tag = "3")] operation: String,
        #[prost(message, optional, tag = "5")] all: Option<Nothing>,
    }
    struct ReleaseSession {
        #[prost(string, tag = "1")] session: String,
        #[prost(message, optional, tag = "2")] user: Option<User>,
    }
}

impl Relation {
    pub fn of_sql(query: &str) -> Self {
        Self { sql: Some(Sql { query: query.to_owned() }), ..Self::default() }
    }

    pub fn of_files(files: Files) -> Self {
        Self { read: Some(Read { files: Some(files) }), ..Self::default() }
    }

    /// These `cells` of it, in SQL.
    pub fn select(self, cells: &[&str]) -> Self {
        let cells = cells.iter().map(|&cell| Expression { text: Some(Sql { query: cell.to_owned() }) }).collect();
        Self { project: Some(Box::new(Project { input: Some(self), cells })), ..Self::default() }
    }
}

impl Files {
    /// The files at `paths`, which are Hadoop's globs.
    pub fn new(format: &str, paths: impl IntoIterator<Item = String>) -> Self {
        Self { format: format.to_owned(), paths: paths.into_iter().collect(), ..Self::default() }
    }

    pub fn option(mut self, key: &str, value: &str) -> Self {
        self.options.push(Pair { key: key.to_owned(), value: value.to_owned() });
        self
    }

    /// The same with all that lies in their folders, and no columns for those.
    pub fn recursive(self) -> Self {
        self.option("recursiveFileLookup", "true")
    }
}
