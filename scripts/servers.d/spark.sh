# Spark: a master, two workers, and a Connect server with a Hive metastore, a token, and TLS on a second port. Its time
# zone and modes are odd on purpose: no answer may depend on them.
connect_port=15002 tls_port=15003 master_port=17077
ports=("$connect_port" "$tls_port" "$master_port")

install() {
    command -v java >/dev/null || debian default-jre-headless
    debian openssl
    pip 'pyspark[connect]==4.3.0'
}

start() {
    local python=$home/venv/bin/python token=tieout-test-secret master=spark://127.0.0.1:$master_port worker
    SPARK_HOME=$(echo "$home"/venv/lib/*/site-packages/pyspark)
    export SPARK_HOME SPARK_CONF_DIR=$data SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=$data/tmp PYSPARK_PYTHON=$python
    mkdir tmp
    local java="-XX:+UseSerialGC -Djava.io.tmpdir=$data/tmp -Duser.timezone=Pacific/Chatham"
    cat >spark-defaults.conf <<CONF
spark.master $master
spark.master.rest.enabled false
spark.ui.enabled false
spark.eventLog.enabled true
spark.eventLog.compress false
spark.eventLog.rolling.enabled false
spark.eventLog.dir $data/tmp
spark.driver.host 127.0.0.1
spark.driver.bindAddress 127.0.0.1
spark.driver.extraJavaOptions $java
spark.executor.memory 1500m
spark.executor.cores 1
spark.cores.max 2
spark.executor.extraJavaOptions $java
spark.connect.grpc.binding.address 127.0.0.1
spark.connect.grpc.binding.port $connect_port
spark.connect.authenticate.token $token
spark.sql.catalogImplementation hive
spark.sql.warehouse.dir $data/warehouse
spark.sql.shuffle.partitions 16
spark.sql.session.timeZone Pacific/Chatham
spark.sql.caseSensitive true
spark.sql.ansi.enabled false
spark.sql.parser.escapedStringLiterals true
CONF
    local daemon=(env SPARK_DAEMON_MEMORY=256m SPARK_DAEMON_JAVA_OPTS="$java -XX:TieredStopAtLevel=1"
        "$SPARK_HOME/bin/spark-class")
    launch "${daemon[@]}" org.apache.spark.deploy.master.Master --host 127.0.0.1 --port $master_port --webui-port 0
    await listens $master_port
    for worker in 1 2; do
        # Each has a core for the Connect server and one for a job. A test kills one, so it is started again.
        launch bash -c 'while :; do "${@:2}" & echo $! >"$1"; wait; sleep 1; done' - "$data/worker$worker.id" \
            "${daemon[@]}" org.apache.spark.deploy.worker.Worker --host 127.0.0.1 --webui-port 0 --cores 2 \
            --memory 2500m --work-dir "$data/worker$worker" "$master"
    done
    launch env SPARK_DAEMON_MEMORY=1500m \
        "$SPARK_HOME/bin/spark-submit" --class org.apache.spark.sql.connect.service.SparkConnectServer
    certificates
    launch "$python" -c "$tls_relay" $tls_port $connect_port
    await listens $connect_port
    await "$python" -c "
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote('sc://localhost:$connect_port/;token=$token').getOrCreate()
spark.sql('create table if not exists ready stored as parquet as select 1 as ready')
spark.stop()"
    provide TIEOUT_SPARK "sc://127.0.0.1:$connect_port/;token=$token"
    provide TIEOUT_SPARK_TLS "sc://127.0.0.1:$tls_port/;token=$token;use_ssl=true"
    provide TIEOUT_SPARK_CA "$data/ca.crt"
    provide TIEOUT_SPARK_DATA "$data"
    provide TIEOUT_SPARK_MASTER "$master"
    provide TIEOUT_SPARK_BIN "$home/venv/bin"
}

# Spark Connect leaves TLS to a proxy.
tls_relay='
import asyncio, ssl, sys

async def pour(reader, writer):
    try:
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()

async def relay(reader, writer):
    answers, requests = await asyncio.open_connection("127.0.0.1", sys.argv[2])
    await asyncio.gather(pour(reader, requests), pour(answers, writer), return_exceptions=True)

async def main():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("server.crt", "server.key")
    tls.set_alpn_protocols(["h2"])
    await (await asyncio.start_server(relay, "127.0.0.1", sys.argv[1], ssl=tls)).serve_forever()

asyncio.run(main())'
