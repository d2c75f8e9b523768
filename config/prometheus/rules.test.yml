# promtool test rules config/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 5m

tests:
  - name: a daemon that stays down, not a restart
    interval: 1m
    input_series:
      - series: up{job="proxywatch"}
        values: 1 0 0 1 0x10
      - series: up{job="squid"}
        values: 0x15
    alert_rule_test:
      - {alertname: ProxywatchDown, eval_time: 5m}
      - alertname: ProxywatchDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: proxywatch, severity: critical}
            exp_annotations:
              summary: proxywatch does not answer. See `systemctl status proxywatch`.

  - name: a full disk
    interval: 1m
    input_series:
      - series: proxywatch_stalled
        values: 0x5 1x10
    alert_rule_test:
      - {alertname: ProxywatchStalled, eval_time: 10m}
      - alertname: ProxywatchStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The state or the alert log can't be written, so no lines are read. Is the disk full?

  - name: two hours without a line
    interval: 1m
    input_series:
      - series: proxywatch_last_line_timestamp_seconds
        values: 0+60x60 3600x130
    alert_rule_test:
      - {alertname: ProxywatchLogQuiet, eval_time: 175m}
      - alertname: ProxywatchLogQuiet
        eval_time: 185m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No line has been read for two hours. See `proxywatch status`.

  - name: a source that stays unreadable
    interval: 1m
    input_series:
      - series: proxywatch_source_problems{source="/a/*"}
        values: 1x30
      - series: proxywatch_source_problems{source="/b/*"}
        values: 1 0x30
    alert_rule_test:
      - {alertname: ProxywatchSourceUnreadable, eval_time: 10m}
      - alertname: ProxywatchSourceUnreadable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {source: /a/*, severity: warning}
            exp_annotations:
              summary: /a/* can't be read. See `proxywatch status`.

  - name: a backlog, not one late line
    interval: 1m
    input_series:
      - series: proxywatch_lag_seconds
        values: 900x60
      - series: proxywatch_lag_bytes
        values: 400x30 50000000x30
    alert_rule_test:
      - {alertname: ProxywatchFallingBehind, eval_time: 30m}
      - alertname: ProxywatchFallingBehind
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Lines are read more than five minutes after they were logged.

  - name: one source of two that stops parsing
    interval: 1m
    input_series:
      - series: proxywatch_source_rejected_ratio{source="/a/*"}
        values: 0x20 0.9x20
      - series: proxywatch_source_rejected_ratio{source="/b/*"}
        values: 0.01x40
    alert_rule_test:
      - {alertname: ProxywatchLinesNotParsing, eval_time: 20m}
      - alertname: ProxywatchLinesNotParsing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {source: /a/*, severity: warning}
            exp_annotations:
              summary: Over 5% of the lines of /a/* do not parse. See `proxywatch check`.

  - name: a deleted file, not half a line
    interval: 1m
    input_series:
      - series: proxywatch_losses_total{reason="deleted"}
        values: 0x20 1x20
      - series: proxywatch_losses_total{reason="unfinished_line"}
        values: 0+1x40
    alert_rule_test:
      - {alertname: ProxywatchDataLost, eval_time: 20m}
      - alertname: ProxywatchDataLost
        eval_time: 25m
        exp_alerts:
          - exp_labels: {reason: deleted, severity: warning}
            exp_annotations:
              summary: Log data was gone before it could be read (deleted).

  - name: a flood over all causes, not counting info
    interval: 1m
    input_series:
      - series: proxywatch_alerts_total{cause="blocklist", severity="info"}
        values: 0+50x180
      - series: proxywatch_alerts_total{cause="blocklist", severity="high"}
        values: 0+1x180
      - series: proxywatch_alerts_total{cause="bpn", severity="medium"}
        values: 0x90 0+1x90
    alert_rule_test:
      - {alertname: ProxywatchAlertFlood, eval_time: 90m}
      - alertname: ProxywatchAlertFlood
        eval_time: 170m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 100 alerts in an hour. See `proxywatch alerts --since 1h`.

  - name: one urgent alert among others
    interval: 1m
    input_series:
      - series: proxywatch_alerts_total{cause="blocklist", severity="high", urgent="false"}
        values: 0+1x90
      - series: proxywatch_alerts_total{cause="blocklist", severity="high", urgent="true"}
        values: 0x30 1x60
    alert_rule_test:
      - {alertname: ProxywatchUrgentAlert, eval_time: 30m}
      - alertname: ProxywatchUrgentAlert
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A client needs attention. See `proxywatch alerts --urgent`.
      - {alertname: ProxywatchUrgentAlert, eval_time: 60m}

  - name: a model that is no longer trained
    interval: 5m
    input_series:
      - series: proxywatch_model_trained_timestamp_seconds
        values: -1000000x1000  # 11.6 days before the test begins
    alert_rule_test:
      - {alertname: ProxywatchModelStale, eval_time: 3d5h}
      - alertname: ProxywatchModelStale
        eval_time: 3d11h
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The model is untrained or over 15 days old. Run `proxywatch train` to see why.

  - name: proposals that nobody clears
    interval: 5m
    input_series:
      - series: proxywatch_proposals_pending
        values: 3x72 0x12 1x900
    alert_rule_test:
      - {alertname: ProxywatchProposalsWaiting, eval_time: 3d1h}
      - alertname: ProxywatchProposalsWaiting
        eval_time: 3d8h
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: Proposals have been waiting for three days. See `proxywatch proposals list`.

  - name: a bad edit that is left in place
    interval: 1m
    input_series:
      - series: proxywatch_reload_success
        values: 1 0 0 1 1 0x10
    alert_rule_test:
      - {alertname: ProxywatchReloadFailed, eval_time: 5m}
      - alertname: ProxywatchReloadFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The config, a list, the model or the decisions can't be loaded. See `proxywatch status`.

  - name: an export that stays unwritten
    interval: 1m
    input_series:
      - series: proxywatch_export_success
        values: 1 0 0 1 1 0x10
    alert_rule_test:
      - {alertname: ProxywatchExportFailed, eval_time: 5m}
      - alertname: ProxywatchExportFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An export can't be written, so the proxy lacks the latest decisions. See `proxywatch status`.

  - name: a target that stays down
    interval: 1m
    input_series:
      - series: proxywatch_notify_success{target="mailto-1"}
        values: 1 0 0 1 1 0x15
    alert_rule_test:
      - {alertname: ProxywatchNotifyFailing, eval_time: 10m}
      - alertname: ProxywatchNotifyFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, target: mailto-1}
            exp_annotations:
              summary: Notifications do not reach mailto-1. See `proxywatch status`.
