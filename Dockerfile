ARG BASE=docker.io/library/python:3.13-slim-bookworm

FROM ${BASE} AS build
COPY pyproject.toml README.md /src/
COPY daemon /src/daemon
RUN python3 -m venv /opt/proxywatch \
    && /opt/proxywatch/bin/pip install --no-cache-dir /src
# Nothing outside a container can reach its loopback.
COPY config/proxywatch.yaml /src/
RUN sed -i 's/#listen: 127.0.0.1:/listen: 0.0.0.0:/' /src/proxywatch.yaml

FROM ${BASE}
RUN groupadd --gid 9477 proxywatch \
    && useradd --uid 9477 --gid 9477 --no-log-init --home-dir /var/lib/proxywatch --shell /usr/sbin/nologin proxywatch \
    && install -d -o proxywatch -g proxywatch -m 750 /var/lib/proxywatch /var/log/proxywatch \
    && install -d /etc/proxywatch/blocklists
COPY --from=build /opt/proxywatch /opt/proxywatch
COPY --from=build --chmod=644 /src/proxywatch.yaml /etc/proxywatch/

ENV PATH=/opt/proxywatch/bin:/usr/local/bin:/usr/bin:/bin
# Alerts name people, and there is no logrotate here to expire them.
ENV PROXYWATCH_ROTATE_ALERTS=1
USER 9477:9477
VOLUME ["/var/lib/proxywatch", "/var/log/proxywatch"]
EXPOSE 9477 9478
# The daemon answers on 9477, and `serve` on 9478.
# Not urllib, which would send the request to any proxy that the environment names.
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m \
    CMD ["python3", "-c", "import http.client as h; port = 9478 if 'serve' in open('/proc/1/cmdline').read().split(chr(0)) else 9477; c = h.HTTPConnection('127.0.0.1', port); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["proxywatch"]
CMD ["run"]
