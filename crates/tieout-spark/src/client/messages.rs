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
        #[prost(message, optional, tag = "10")] sql: Option<Sql>,
        #[prost(message, optional, tag = "11")] local: Option<LocalRelation>,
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
        #[prost(string, optional, tag = "5")] after: Option<String>,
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
        Self { sql: Some(Sql { query: query.to_owned() }), local: None }
    }
}
