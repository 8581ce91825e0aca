//! Locations in HDFS, which `--engine` hands to Spark.

use hdfs_native_object_store::HdfsObjectStoreBuilder;
use object_store::ObjectStoreExt;
use serde_json::json;

use crate::support::{Sandbox, tables};

#[test]
#[ignore = "needs scripts/servers"]
fn spark_reads_folders_and_globs_in_hdfs() {
    let (sandbox, root) = (Sandbox::new(), format!("engine-{}", std::process::id()));
    for (name, ids) in
        [("a/day=1/0", ["1", "2"]), ("a/day=2/0", ["3", "4"]), ("b/day=1/0", ["1", "3"]), ("b/day=2/0", ["2", "4"])]
    {
        sandbox.save(&format!("{name}.parquet"), &tables::table([("id", tables::typed("Int64", ids.map(Some)))]));
    }
    let files = sandbox.run(&format!("cp -r '{}'/orders* .; find . -type f | cut -c3-", crate::delta::FOLDER)).stdout;
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let store = HdfsObjectStoreBuilder::new().with_url("hdfs://127.0.0.1:19000").build().unwrap();
        for name in files.lines() {
            let path = object_store::path::Path::parse(format!("{root}/{name}")).unwrap();
            store.put(&path, sandbox.read(name).into()).await.unwrap();
        }
    });
    let diff = |source: &str, target: &str| {
        let pair = [source, target].map(|name| format!("'hdfs://127.0.0.1:19000/{root}/{name}'")).join(" ");
        sandbox.run(&format!("tieout diff {pair} -k id --engine \"$TIEOUT_SPARK\" --format json")).json()
    };
    let report = diff("a", "b/day=*/*.parquet");
    assert_eq!(json!([report["rows"]["matched"], report["rows"]["changed"]]), json!([2, 2]), "{report}");
    assert!(report["source"]["notes"][0].as_str().unwrap().starts_with("compared on"), "{report}");
    let report = diff("orders", "orders-2.parquet");
    assert!(report["verdict"] == "pass" && report["source"]["format"] == "delta", "{report}");
}
