# Only `sources` is required. A commented-out key shows its default, unless it is marked as an example.
# Relative paths start at this file's folder. Durations have a unit: 90s, 15m, 2h, 30d, 1w.
# Saving this file is enough to apply it. `proxywatch check` validates it and tries it on your logs.
# docs/config.md in the repository describes every key.

sources:
  # The log files, as a glob. Let it match rotated and compressed logs too. No line is read twice.
  # For ISA or TMG, mount the log folder and write something like /srv/isa/ISALOG_*_WEB_*.w3c.
  - path: /var/log/squid/access.log*

    # The name of this proxy in alerts. Default: its path
    #name: north  # example

    # If two proxies use the same addresses for different machines, give each a different network.
    #network: north  # example

    # auto, w3c, isa-native, squid, common or combined. Any value but auto rejects lines in other formats.
    #format: auto

    # The zone of a log that is written in local time, such as ISA's native format.
    #timezone: UTC

    # The names on a W3C #Fields line, for a log that lacks one.
    #fields: c-ip cs-username date time r-host r-ip cs-uri sc-status  # example

    # A custom Squid format, as in squid.conf.
    #logformat: '%ts.%03tu %6tr %>a %Ss/%03>Hs %<st %rm %ru %un %Sh/%<a %mt %>st'  # example

    # Public addresses and ranges of your proxies, so that they aren't taken for sites.
    #proxy_addresses: [203.0.113.2]  # example

    # Only if your filter's refusals go unrecognised: Squid's result codes for them, or the block page's server.
    #denied_results: [TCP_REDIRECT]  # example
    #block_pages: [blocked.school.example]  # example

# What has been read and learnt, and your decisions. A change needs a restart. Default: state
state_dir: /var/lib/proxywatch

# Where alerts are written, as one JSON object on each line. Default: alerts.jsonl
alert_log: /var/log/proxywatch/alerts.jsonl

# Where training writes the model. The built-in one is used until then. Default: model.npz in state_dir
#model: /var/lib/proxywatch/model.npz

# Files, globs, and folders or archives in UT1's layout. The file or folder name is the category. Default: none
blocklists:
  - blocklists/*.txt
  #- {path: lists/tif.txt, category: malware}  # example

# Sets a category's kind: threat, safeguarding, policy or adverts. `proxywatch check` shows the kinds in use.
#categories: {dating: safeguarding, tracking2: adverts}  # example

# Clients who may use some categories. Everything else still alerts for them.
#groups: {staff: {members: [10.0.9.0/24, 'CAMPUS\imani'], may_use: [games, social]}}  # example

# Lists of sites that never alert and are never proposed. They win over blocklists. Default: none
#allowlists: [allow.txt]  # example

# Help and health sites, besides the built-in ones. Visits to them are never shown with a name. Default: none
#help_sites: [counsellor.school.example]  # example

# Files that are rewritten with the approved additions whenever those change. Default: none
# The formats are squid, squid-dst, tmg, rpz and plain. The proxy must be able to read the folder.
#exports: [{format: squid, path: /var/lib/proxywatch-exports/squid.txt}]  # example

# Addresses, ranges and users whose requests are left out altogether, such as servers. For staff, use `groups`.
#ignore_clients: [10.0.0.0/24, 'CAMPUS\backup']  # example

# The zone in which times are shown. JSON stays in UTC. Default: UTC
#timezone: Europe/London  # example

# Where `proxywatch serve` sends urgent alerts and the daily digest, as Apprise URLs. Default: nowhere
# A URL often holds a password, so keep this file from other users. Only `url` is required.
#notify: [{url: 'syslog://', name: syslog, send: [urgent, digest], digest_at: '07:00', name_people: false}]  # example

web:
  # The console's address, or off. A change under `web` needs a restart.
  #listen: 127.0.0.1:9478

  # The console's address through a reverse proxy, which adds TLS. Messages link to it.
  #url: https://proxywatch.school.example  # example

thresholds:
  # The lowest scores at which the models alert. bpn judges names and addresses, and detectors judges requests.
  # About one in 1,000 ordinary new destinations reaches 0.999. `proxywatch check` gives a high estimate for a day.
  #bpn: 0.999
  #detectors: 0.999

  # The lowest confidence, from 0 to 1, at which a proposal is shown.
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
  # The address for /metrics and /health, which have no authentication, or off. A change needs a restart.
  #listen: 127.0.0.1:9477
