# MySQL, with TLS and passwords. Its time zone and modes are odd on purpose: no answer may depend on them.
port=${TIEOUT_MYSQL_PORT:-13307}
ports=("$port")

install() {
    debian mariadb-client-core openssl
    conda mysql-server
}

start() {
    certificates
    mysql_account
    local server=("$home/conda/bin/mysqld" --no-defaults --datadir="$data/db" --user="$(id -un)" --skip-name-resolve)
    "${server[@]}" --initialize >>log 2>&1
    launch "${server[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$data/socket" --mysqlx=off \
        --init-file="$data/init.sql" --ssl-cert="$data/server.crt" --ssl-key="$data/server.key" --skip-log-bin \
        --performance-schema=off --innodb-flush-log-at-trx-commit=0 --default-time-zone=+12:45 \
        --transaction-isolation=READ-COMMITTED --sql-mode=ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH
    await env MYSQL_PWD=tieout-test-secret mariadb --no-defaults -h 127.0.0.1 -P "$port" -u tieout tieout -e 'select 1'
    provide TIEOUT_MYSQL "mysql://tieout:tieout-test-secret@127.0.0.1:$port/tieout"
    provide TIEOUT_MYSQL_CA "$data/ca.crt"
}
