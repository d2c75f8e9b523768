#!/bin/sh
# Debian keeps two days of Squid's logs, so a weekly training could meet only weekends. This makes that a week.
# It changes the logrotate file that it is given once only, and only from Debian's own setting.
set -eu
rules=$1
note="# proxywatch raised this from 2, to train on a whole week. While this line is here, it changes nothing more."

if grep -qsx '[[:space:]]*daily' "$rules" && grep -qx '[[:space:]]*rotate 2' "$rules" && ! grep -qF "$note" "$rules"; then
    sed -i --follow-symlinks "s/^\([[:space:]]*\)rotate 2\$/\1$note\n\1rotate 7/" "$rules"
    echo "Squid's logs are now kept for 7 days and not 2, so that training sees a whole week: see $rules."
fi
