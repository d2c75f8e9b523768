#!/bin/sh
# Installs or upgrades proxywatch as a service, from this checkout. It keeps an existing config, and starts nothing.
set -eu
umask 022
cd "$(dirname "$0")/.."

if [ "$(id -u)" != 0 ]; then
    echo "$0: run this as root, with sudo" >&2
    exit 2
fi

"${PYTHON:-python3}" -m venv /opt/proxywatch
/opt/proxywatch/bin/pip install --quiet .
ln -sf /opt/proxywatch/bin/proxywatch /usr/local/bin/proxywatch

install -D -m 644 systemd/proxywatch.sysusers /etc/sysusers.d/proxywatch.conf
install -D -m 644 -t /etc/systemd/system systemd/*.service systemd/*.path
systemd-sysusers /etc/sysusers.d/proxywatch.conf

# systemd would make these at the first start, but `train` and `replay` may come before it.
install -d -o proxywatch -g proxywatch -m 750 /var/lib/proxywatch /var/log/proxywatch
# The proxy reads this one.
[ -e /var/lib/proxywatch-exports ] || install -d -o proxywatch -g proxywatch -m 755 /var/lib/proxywatch-exports
mkdir -p /etc/proxywatch/blocklists
# The URLs under `notify` hold passwords.
[ -e /etc/proxywatch/proxywatch.yaml ] || install -g proxywatch -m 640 config/proxywatch.yaml /etc/proxywatch/
[ -e /etc/logrotate.d/proxywatch ] || install -D -m 644 systemd/proxywatch.logrotate /etc/logrotate.d/proxywatch

if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
fi
echo "Installed $(/usr/local/bin/proxywatch --version). Its config is /etc/proxywatch/proxywatch.yaml."
