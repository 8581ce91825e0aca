# SeaweedFS, which speaks S3, with one identity whose keys are dummies.
ports=({1,2}{8333,8888,9333,9340})

install() {
    conda seaweedfs
}

start() {
    cat >identities.json <<'JSON'
{"identities": [{"name": "tieout", "actions": ["Admin", "Read", "Write", "List"],
                 "credentials": [{"accessKey": "tieout-test", "secretKey": "tieout-test-secret"}]}]}
JSON
    leaves /tmp/seaweedfs-{filer-18888,s3-18333,filer-grpc-28888,master-grpc-29333,s3-grpc-28333,volume-grpc-29340}.sock
    launch "$home/conda/bin/weed" server -dir="$data" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
        -master.port=19333 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64 \
        -volume.port=19340 -volume.max=100 -filer -filer.port=18888
    await listens 18888
    await make_bucket
    # A gateway that starts together with the master keeps a core busy for as long as it runs.
    launch "$home/conda/bin/weed" s3 -filer=127.0.0.1:18888 -ip.bind=127.0.0.1 -port=18333 -port.iceberg=0 \
        -config=identities.json
    await listens 18333
}

make_bucket() {
    echo "s3.bucket.create -name tieout" |
        "$home/conda/bin/weed" shell -master=127.0.0.1:19333 -filer=127.0.0.1:18888 | grep -i "created bucket"
}
