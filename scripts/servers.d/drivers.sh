# Debian's ODBC driver and Apache's ADBC drivers, with a PostgreSQL of their own.
TIEOUT_POSTGRES_PORT=${TIEOUT_DRIVERS_PORT:-15433}
# shellcheck source=/dev/null
source "$root/scripts/servers.d/postgres.sh"
eval "postgres_$(declare -f install)"
eval "postgres_$(declare -f start)"

install() {
    postgres_install
    debian unixodbc-dev odbc-postgresql
    pip --no-deps adbc-driver-postgresql adbc-driver-sqlite
}

start() {
    postgres_start
    sed -i s/TIEOUT_POSTGRES/TIEOUT_DRIVERS_POSTGRES/ env
    cat >odbc.ini <<INI
[tieout]
Driver = PostgreSQL Unicode
Servername = 127.0.0.1
Port = $port
Database = tieout
Username = tieout
BoolsAsChar = 0
CommLog = 0
INI
    provide ODBCINI "$data/odbc.ini"
    provide TIEOUT_ADBC_POSTGRES "$(echo "$home"/venv/lib/*/site-packages/*/libadbc_driver_postgresql.so)"
    provide TIEOUT_ADBC_SQLITE "$(echo "$home"/venv/lib/*/site-packages/*/libadbc_driver_sqlite.so)"
}
