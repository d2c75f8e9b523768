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
# The Public Suffix List changes every week, and pip leaves alone whatever it is not told to upgrade.
/opt/proxywatch/bin/pip install --quiet --upgrade . publicsuffixlist
ln -sf /opt/proxywatch/bin/proxywatch /usr/local/bin/proxywatch
# Red Hat's sudo doesn't look in /usr/local/bin.
ln -sf /opt/proxywatch/bin/proxywatch /usr/bin/proxywatch

install -D -m 644 systemd/proxywatch.sysusers /etc/sysusers.d/proxywatch.conf
install -D -m 644 -t /etc/systemd/system systemd/*.service systemd/*.path
systemd-sysusers /etc/sysusers.d/proxywatch.conf

# systemd would make these at the first start, but `train` and `replay` may come before it.
install -d -o proxywatch -g proxywatch -m 750 /var/lib/proxywatch /var/log/proxywatch
# The proxy reads this one.
[ -e /var/lib/proxywatch-exports ] || install -d -o proxywatch -g proxywatch -m 755 /var/lib/proxywatch-exports
mkdir -p /etc/proxywatch/blocklists
[ -e /etc/proxywatch/proxywatch.yaml ] || install -m 644 config/proxywatch.yaml /etc/proxywatch/
# The URLs under `notify` hold passwords.
if [ -n "$(find -L /etc/proxywatch/proxywatch.yaml -perm -o=r)" ]; then
    chgrp proxywatch /etc/proxywatch/proxywatch.yaml
    chmod g=r,o= /etc/proxywatch/proxywatch.yaml
fi
[ -e /etc/logrotate.d/proxywatch ] || install -D -m 644 systemd/proxywatch.logrotate /etc/logrotate.d/proxywatch
systemd/keep-squid-logs.sh /etc/logrotate.d/squid

if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
fi
echo "Installed $(/usr/local/bin/proxywatch --version). Its config is /etc/proxywatch/proxywatch.yaml."
