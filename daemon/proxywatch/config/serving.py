"""The keys of the config file for what people read: the console, notifications and the time zone."""

from proxywatch.config.values import Section


class Serving(Section):
    pass
