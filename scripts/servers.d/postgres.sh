# PostgreSQL, with TLS and passwords. Its time zone and styles are odd on purpose: no answer may depend on them.
port=${TIEOUT_POSTGRES_PORT:-15432}
ports=("$port")

install() {
    debian postgresql-common postgresql openssl
}

start() {
    local bin as=()
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
    echo tieout-test-secret >password
    certificates
    # The server refuses to run as root.
    if [ "$(id -u)" = 0 ]; then
        chown postgres . password server.key
        as=(setpriv --reuid postgres --regid postgres --clear-groups)
    fi
    "${as[@]}" "$bin/initdb" --pgdata pg --username tieout --pwfile password --auth scram-sha-256 \
        --encoding UTF8 --locale C --no-sync >>log
    launch "${as[@]}" "$bin/postgres" -D pg -p "$port" -c listen_addresses=127.0.0.1 -c unix_socket_directories= \
        -c fsync=off -c ssl=on -c ssl_cert_file="$data/server.crt" -c ssl_key_file="$data/server.key" \
        -c timezone=Pacific/Chatham -c datestyle=German -c intervalstyle=sql_standard -c extra_float_digits=-3
    await env PGPASSWORD=tieout-test-secret "$bin/createdb" -h 127.0.0.1 -p "$port" -U tieout tieout
    provide TIEOUT_POSTGRES "postgres://tieout:tieout-test-secret@127.0.0.1:$port/tieout"
    provide TIEOUT_POSTGRES_CA "$data/ca.crt"
    provide TIEOUT_POSTGRES_BIN "$bin"
}
