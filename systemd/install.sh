#!/bin/sh
# Sets up the service for an edgeface in /opt/edgeface. Run as root; safe to run again after an upgrade.
set -eu
cd "$(dirname "$0")"
id edgeface >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/edgeface --shell /bin/false edgeface
usermod --append --groups video edgeface # for `sudo -u edgeface edgeface doctor`
install -d -m 755 /etc/edgeface
install -d -m 750 -g edgeface /etc/edgeface/credentials
install -d -m 700 -o edgeface -g edgeface /var/lib/edgeface /var/lib/edgeface/people
[ -e /etc/edgeface/edgeface.toml ] || install -m 640 -g edgeface edgeface.toml /etc/edgeface/
install -m 644 edgeface.service edgeface-retrain.service /etc/systemd/system/
systemctl daemon-reload
