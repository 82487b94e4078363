#!/bin/bash
# Runs the shipped units for real: install, start, retrain, reload, hang, stop. Run it as root on a throwaway system
# with systemd and mosquitto, from a checkout, with edgeface in /opt/edgeface.
set -eu
cd "$(dirname "$0")/.."
heard=/tmp/heard
trap 'echo "FAILED at line $LINENO"; systemctl status edgeface edgeface-retrain --no-pager; cat $heard' ERR
await() { for _ in $(seq 500); do eval "$1" && return; sleep 0.1; done; false; }
property() { systemctl show edgeface --value --property "$1"; }

mosquitto_passwd -c -b /tmp/users edgeface secret
printf 'user root\nlistener 1883 127.0.0.1\npassword_file /tmp/users\n' >/tmp/broker.conf
mosquitto -d -c /tmp/broker.conf
await 'mosquitto_pub -h 127.0.0.1 -u edgeface -P secret -t ready -n 2>/dev/null'
mosquitto_sub -h 127.0.0.1 -u edgeface -P secret -v -t 'edgeface/#' >$heard &

systemd/install.sh
echo secret >/etc/edgeface/credentials/mqtt
chmod 600 /etc/edgeface/credentials/mqtt
sed -i -e 's/^#\(username = "edgeface"\|credential = "mqtt"\)/\1/' \
    -e 's|^source = 0|command = ["/opt/edgeface/bin/python", "-m", "edgeface.demo.stage"]|' /etc/edgeface/edgeface.toml
systemctl enable --now edgeface
await 'grep -q stranger $heard'
echo "started: $(property StatusText)"

pid=$(property MainPID)
cp -r edgeface/demo/sample/people/. /var/lib/edgeface/people/
chown -R edgeface: /var/lib/edgeface/people
systemctl start edgeface-retrain
await 'grep -q "identity.*Kofi" $heard'
echo "retrained and picked up: $(property StatusText)"

sed -i 's/^name = "front"/name = "porch"/' /etc/edgeface/edgeface.toml
systemctl reload edgeface
await 'property StatusText | grep -q "porch ok"'
test "$(property MainPID)" = "$pid"
echo "reloaded in the same process: $(property StatusText)"

kill -STOP "$pid"
await '[ "$(property NRestarts)" = 1 ] && systemctl is-active --quiet edgeface'
echo "hung, and restarted by the watchdog"

await 'property StatusText | grep -q "porch ok"'
started=$(date +%s%3N)
systemctl stop edgeface
test "$(property Result)" = success
echo "stopped in $(($(date +%s%3N) - started)) ms"
for unit in edgeface edgeface-retrain; do systemd-analyze security --threshold=25 --no-pager $unit | tail -n 1; done
