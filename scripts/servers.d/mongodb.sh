# MongoDB, with passwords. Its first user may be made without one, from this machine.
port=${TIEOUT_MONGODB_PORT:-27117}
ports=("$port")

install() {
    conda mongodb
    pip pymongo
}

start() {
    mkdir db
    launch "$home/conda/bin/mongod" --dbpath db --bind_ip 127.0.0.1 --port "$port" --nounixsocket --auth \
        --wiredTigerCacheSizeGB 0.25 --setParameter enableTestCommands=1
    await listens "$port"
    await "$home/venv/bin/python" -c "
import pymongo
admin = pymongo.MongoClient('127.0.0.1', $port).admin
admin.command('createUser', 'tieout', pwd='tieout-test-secret', roles=['root'])"
    provide TIEOUT_MONGODB "mongodb://tieout:tieout-test-secret@127.0.0.1:$port"
}
