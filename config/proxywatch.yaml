# Only `sources` is required. A key that is commented out shows its default, or an example where it says so.
# Relative paths start at this file's folder. Durations have a unit: 90s, 15m, 2h, 30d, 1w.
# Saving this file is enough to apply it. `proxywatch check` validates it and tries it on your logs.

sources:
  # A glob. Let it match rotated and compressed logs too: no line is read twice, and training learns from them all.
  # For ISA or TMG, mount the log folder and write something like /srv/isa/ISALOG_*_WEB_*.w3c.
  - path: /var/log/squid/access.log*

    # What alerts call this source. Default: its path
    #name: north  # example

    # Only where another proxy has other clients with the same addresses: give each a network of its own.
    #network: north  # example

    # auto, w3c, isa-native, squid, common or combined. Anything but auto refuses the other formats.
    #format: auto

    # For formats that write local time, such as ISA's native one.
    #timezone: UTC

    # The names on a W3C #Fields line, for a log that lacks one.
    #fields: c-ip cs-username date time r-host r-ip cs-uri sc-status  # example

    # A custom Squid format, as in squid.conf.
    #logformat: '%ts.%03tu %6tr %>a %Ss/%03>Hs %<st %rm %ru %un %Sh/%<a %mt %>st'  # example

    # Public addresses and ranges of your proxies, which are never a destination.
    #proxy_addresses: [203.0.113.2]  # example

    # If a filter blocks by redirecting: Squid's result codes for that, and the servers of the block page.
    #denied_results: [TCP_REDIRECT]  # example
    #block_pages: [blocked.school.example]  # example

# What has been read and learnt, and your decisions. A change needs a restart. Default: state
state_dir: /var/lib/proxywatch

# One JSON object a line. Default: alerts.jsonl
alert_log: /var/log/proxywatch/alerts.jsonl

# Where training writes the model. The starter model serves until then. Default: model.npz in state_dir
#model: /var/lib/proxywatch/model.npz

# Files, globs, and folders or archives in UT1's layout. A list's category is its name or its folder. Default: none
blocklists:
  - blocklists/*.txt
  #- {path: lists/tif.txt, category: malware}  # example

# The kind of a category whose name doesn't tell: threat, safeguarding, policy or adverts. `check` shows each list's.
#categories: {dating: safeguarding, tracking2: adverts}  # example

# Clients who may use some categories. Everything else still alerts for them.
#groups: {staff: {members: [10.0.9.0/24, 'CAMPUS\imani'], may_use: [games, social]}}  # example

# Like blocklists, and they always win. Default: none
#allowlists: [allow.txt]  # example

# Help and health sites, besides the built-in ones. A visit to one is shown against nobody's name. Default: none
#help_sites: [counsellor.school.example]  # example

# Files that are rewritten with the approved additions whenever those change. Default: none
# The formats are squid, squid-dst, tmg, rpz and plain. The proxy must be able to read the folder.
#exports: [{format: squid, path: /var/lib/proxywatch-exports/squid.txt}]  # example

# Addresses, ranges and users whose requests are left out altogether, such as servers. For staff, use `groups`.
#ignore_clients: [10.0.0.0/24, 'CAMPUS\backup']  # example

# The zone of the times that people read. JSON stays in UTC. Default: UTC
#timezone: Europe/London  # example

# Where `proxywatch serve` sends urgent alerts and the daily digest, as Apprise URLs. Default: nowhere
# A URL often holds a password, so keep this file from other users. Only `url` is required.
#notify: [{url: 'syslog://', name: syslog, send: [urgent, digest], digest_at: '07:00', name_people: false}]  # example

web:
  # Where `proxywatch serve` serves the console; or off. A change under `web` needs a restart.
  #listen: 127.0.0.1:9478

  # The console's address through a reverse proxy, which adds TLS. Messages link to it.
  #url: https://proxywatch.school.example  # example

thresholds:
  # Scores are percentiles of ordinary new destinations: 0.999 is about one false alert in 1,000 of them.
  # `proxywatch check` says what that comes to in a day. bpn judges names and addresses, and detectors requests.
  #bpn: 0.999
  #detectors: 0.999

  # The least confidence, from 0 to 1, at which a proposal is shown.
  #proposal: 0.6

# How much of a client's browsing around a detection is searched for similar sites. Each is at most 2h.
window:
  #before: 5m
  #after: 15m

# How long clients, users and their visits stay in the state; at least 2d. Decisions stay for good.
#retention: 90d

training:
  # Whether the daemon runs `proxywatch train` by itself, once it has read a day of logs.
  #automatic: true

  # The age at which the model is trained again, from 1d to 365d.
  #every: 7d

  # No training begins until the daemon has been running for this long.
  #delay: 10m

metrics:
  # Where /metrics and /health are served, with no authentication; or off. A change needs a restart.
  #listen: 127.0.0.1:9477
