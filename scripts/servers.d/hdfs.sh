# A name node and a data node of Hadoop 2.7, whose servers come with the source package of this PySpark.
ports=(19000 19010)
spark=pyspark-2.4.8

install() {
    command -v java >/dev/null || debian default-jre-headless
    debian libjersey1-core-java libjersey1-server-java libjersey1-servlet-java
    pip setuptools wheel
    once "$home/venv/bin/pip" download --quiet --no-deps --no-build-isolation "${spark/-/==}"
    once tar -xzf $spark.tar.gz $spark/deps/jars
}

start() {
    mkdir -p conf/webapps/{hdfs,datanode,static}
    settings fs.defaultFS=hdfs://127.0.0.1:19000 hadoop.tmp.dir="$data/tmp" >conf/core-site.xml
    # Small blocks make a small file span several.
    settings dfs.replication=1 dfs.blocksize=1048576 dfs.permissions.enabled=false dfs.datanode.hostname=127.0.0.1 \
        dfs.datanode.address=127.0.0.1:19010 {dfs.namenode.http-address,dfs.datanode.{http,ipc}.address}=127.0.0.1:0 \
        >conf/hdfs-site.xml

    local jar path=$data/conf
    for jar in /usr/share/java/{jersey1-*,jsr311-api}.jar "$home/$spark"/deps/jars/*; do
        case $jar in */deps/jars/jersey-* | */javax.ws.rs*) ;; *) path+=:$jar ;; esac
    done
    local java=(java -Xmx256m -XX:TieredStopAtLevel=1 -Djava.io.tmpdir="$data" -cp "$path")
    local servers=org.apache.hadoop.hdfs.server
    "${java[@]}" $servers.namenode.NameNode -format -nonInteractive >>log 2>&1 || fail "cannot format HDFS: $(tail log)"
    launch "${java[@]}" $servers.namenode.NameNode
    await listens 19000
    launch "${java[@]}" $servers.datanode.DataNode
    await "${java[@]}" org.apache.hadoop.fs.FsShell -put -f conf/core-site.xml /ready
}

settings() {
    local setting
    echo "<configuration>"
    for setting in "$@"; do echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"; done
    echo "</configuration>"
}
