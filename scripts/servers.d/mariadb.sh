# MariaDB, with TLS and passwords. Its time zone and modes are odd on purpose: no answer may depend on them.
port=${TIEOUT_MARIADB_PORT:-13306}
ports=("$port")

install() {
    debian mariadb-server-core mariadb-client-core openssl
}

start() {
    certificates
    mysql_account
    local options=(--no-defaults --datadir="$data/db" --user="$(id -un)" --skip-name-resolve)
    mariadb-install-db "${options[@]}" --skip-test-db >>log 2>&1
    launch /usr/sbin/mariadbd "${options[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$data/socket" \
        --init-file="$data/init.sql" --ssl-cert="$data/server.crt" --ssl-key="$data/server.key" \
        --innodb-flush-log-at-trx-commit=0 --default-time-zone=+12:45 --transaction-isolation=READ-COMMITTED \
        --sql-mode=ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH
    await env MYSQL_PWD=tieout-test-secret mariadb --no-defaults -h 127.0.0.1 -P "$port" -u tieout tieout -e 'select 1'
    provide TIEOUT_MARIADB "mysql://tieout:tieout-test-secret@127.0.0.1:$port/tieout"
    provide TIEOUT_MARIADB_CA "$data/ca.crt"
}
