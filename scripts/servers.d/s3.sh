# SeaweedFS, which speaks S3, with one identity whose keys are dummies.
ports=(18333 18888 19333 19340)

install() {
    conda seaweedfs
}

start() {
    cat >identities.json <<'JSON'
{"identities": [{"name": "tieout", "actions": ["Admin", "Read", "Write", "List"],
                 "credentials": [{"accessKey": "tieout-test", "secretKey": "tieout-test-secret"}]}]}
JSON
    # It leaves sockets in its temporary folder.
    launch env TMPDIR="$data" "$home/conda/bin/weed" server -dir="$data" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
        -master.port=19333 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64 \
        -volume.port=19340 -volume.max=100 -filer.port=18888 \
        -s3 -s3.port=18333 -s3.config=identities.json -s3.port.iceberg=0
    await listens 18333
    await make_bucket
}

make_bucket() {
    echo "s3.bucket.create -name tieout" |
        "$home/conda/bin/weed" shell -master=127.0.0.1:19333 -filer=127.0.0.1:18888 | grep -i "created bucket"
}
