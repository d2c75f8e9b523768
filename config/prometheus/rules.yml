# Name this file under `rule_files`. Only ProxywatchDown depends on the scrape job's name.
groups:
  - name: proxywatch
    rules:
      - alert: ProxywatchDown
        expr: up{job="proxywatch"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: proxywatch does not answer. See `systemctl status proxywatch`.

      - alert: ProxywatchStalled
        expr: proxywatch_stalled == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The state or the alert log can't be written, so no lines are read. Is the disk full?

      # Lengthen this where the proxy is silent at night.
      - alert: ProxywatchLogQuiet
        expr: time() - proxywatch_last_line_timestamp_seconds > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: No line has been read for two hours. See `proxywatch status`.

      - alert: ProxywatchSourceUnreadable
        expr: proxywatch_source_problems > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }} can't be read. See `proxywatch status`."

      - alert: ProxywatchFallingBehind
        expr: proxywatch_lag_seconds > 300 and proxywatch_lag_bytes > 1e6
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Lines are read more than five minutes after they were logged.

      - alert: ProxywatchLinesNotParsing
        expr: proxywatch_source_rejected_ratio > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the lines of {{ $labels.source }} do not parse. See `proxywatch check`."

      - alert: ProxywatchDataLost
        expr: increase(proxywatch_losses_total{reason!="unfinished_line"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Log data was gone before it could be read ({{ $labels.reason }})."

      - alert: ProxywatchUrgentAlert
        expr: sum without (cause, severity, urgent) (increase(proxywatch_alerts_total{urgent="true"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A client needs attention. See `proxywatch alerts --urgent`.

      - alert: ProxywatchAlertFlood
        expr: sum without (cause, severity, urgent) (increase(proxywatch_alerts_total{severity!="info"}[1h])) > 100
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 100 alerts in an hour. See `proxywatch alerts --since 1h`.

      # With `for`, this is two weekly trainings missed. The starter model's time is 0, so it gets three days.
      - alert: ProxywatchModelStale
        expr: time() - proxywatch_model_trained_timestamp_seconds > 12 * 86400
        for: 3d
        labels: {severity: warning}
        annotations:
          summary: The model is untrained or over 15 days old. Run `proxywatch train` to see why.

      - alert: ProxywatchProposalsWaiting
        expr: proxywatch_proposals_pending > 0
        for: 3d
        labels: {severity: info}
        annotations:
          summary: Proposals have been waiting for three days. See `proxywatch proposals list`.

      - alert: ProxywatchReloadFailed
        expr: proxywatch_reload_success == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The config, a list, the model or the decisions can't be loaded. See `proxywatch status`.

      - alert: ProxywatchExportFailed
        expr: proxywatch_export_success == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An export can't be written, so the proxy lacks the latest decisions. See `proxywatch status`.

      - alert: ProxywatchNotifyFailing
        expr: proxywatch_notify_success == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Notifications do not reach {{ $labels.target }}. See `proxywatch status`."
