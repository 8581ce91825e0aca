//! A dataset of the user's own, which can be read only once and declares a key, as a database table does.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tieout::arrow::array::Int64Array;
use tieout::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use tieout::dataset::{Batch, Dataset, Parts, Positions, Scan, ScanRequest, Size};
use tieout::{DiffRequest, Input, KeyOrigin, Place, ReadOptions, Result, Sides};

use crate::support::{any_session, fates, for_seeds, why};

/// Ten batches of 100 rows, in which `id` counts up and `v` is a function of it.
struct Stream {
    value: fn(i64) -> i64,
    scans: AtomicUsize,
    schema: SchemaRef,
    options: ReadOptions,
}

impl Stream {
    fn new(value: fn(i64) -> i64) -> Arc<Self> {
        let schema = Schema::new(["v", "id"].map(|name| Field::new(name, DataType::Int64, true)).to_vec());
        Arc::new(Self { value, scans: 0.into(), schema: schema.into(), options: ReadOptions::default() })
    }
}

impl Dataset for Stream {
    fn input(&self) -> Input {
        Input::new("stream", "memory")
    }

    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn size(&self) -> Size {
        Size::default()
    }

    fn scan<'a>(&'a self, request: ScanRequest<'a>) -> Result<Box<dyn Scan + 'a>> {
        self.scans.fetch_add(1, Relaxed);
        Ok(Parts::scan(10, move |part| {
            let rows = part as u64 * 100..part as u64 * 100 + 100;
            let column = |value: fn(i64) -> i64| {
                Arc::new(Int64Array::from_iter_values(rows.clone().map(|id| value(id as i64)))) as _
            };
            let batch = Batch::new(vec![column(self.value), column(|id| id)], Positions::Run(rows.clone()));
            Ok([batch.project(&request.columns).only(request.rows)])
        }))
    }

    fn place(&self, position: u64) -> Place {
        Place::at(position + 1)
    }

    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn is_repeatable(&self) -> bool {
        false
    }

    fn primary_key(&self) -> Option<Vec<String>> {
        Some(vec!["id".to_owned()])
    }
}

#[test]
fn each_side_is_read_once_under_any_limit() {
    for_seeds(12, |random, _| {
        let streams =
            Sides { source: Stream::new(|id| id), target: Stream::new(|id| if id % 10 == 3 { id * 100 } else { id }) };
        let datasets = streams.clone().map(|stream| stream as Arc<dyn Dataset>);
        let report = any_session(random).diff_datasets(&DiffRequest::new("", ""), datasets).unwrap();
        let diff = report.diff().unwrap();
        assert_eq!((fates(diff), diff.key_origin), ([900, 100, 0, 0], KeyOrigin::Declared));
        assert_eq!(why(&diff.columns[0]), ["100 scaled: x100"]);
        assert_eq!(streams.map(|stream| stream.scans.load(Relaxed)), Sides { source: 1, target: 1 });
    });
}
