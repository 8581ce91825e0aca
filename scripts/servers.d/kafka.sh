# librdkafka's mock cluster, which speaks Kafka's protocol on ports of its own choosing. No Apache broker is packaged.

install() {
    pip confluent-kafka
}

start() {
    launch "$home/venv/bin/python" -c "
import os, signal, confluent_kafka
host = confluent_kafka.Producer({'test.mock.num.brokers': 3})
brokers = host.list_topics(timeout=60).brokers.values()
with open('draft', 'w') as draft:
    draft.write(','.join(f'{broker.host}:{broker.port}' for broker in brokers))
os.rename('draft', 'brokers')
signal.pause()"
    await test -e brokers
    provide TIEOUT_KAFKA "$(cat brokers)"
}
