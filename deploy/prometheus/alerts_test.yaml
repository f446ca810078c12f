# Each case has series that must fire its alert beside series that must not, and lists all that fires.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="cdc/tailrace", instance="down"}', values: 0x10}
      - {series: 'up{job="cdc/tailrace", instance="restarted"}', values: 0 0 1x8}
      - {series: 'up{job="other", instance="down"}', values: 0x10}
    promql_expr_test:
      - expr: &firing group without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="TailraceDown", job="cdc/tailrace", instance="down"}', value: 1}

  - name: missing
    interval: 1m
    input_series:
      - {series: 'tailrace_pipeline_state{pipeline="gone", kind="mirror", state="running"}', values: 1 stale}
      - {series: 'tailrace_pipeline_state{pipeline="moved", kind="mirror", state="running", instance="a"}', values: 1 stale}
      - {series: 'tailrace_pipeline_state{pipeline="moved", kind="mirror", state="running", instance="b"}', values: _ _ 1x130}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TailracePipelineMissing", pipeline="gone"}', value: 1}
      - expr: *firing
        eval_time: 125m
        exp_samples: []

  - name: failed
    interval: 1m
    input_series:
      - {series: 'tailrace_pipeline_state{pipeline="failed", kind="mirror", state="failed"}', values: 1x5}
      - {series: 'tailrace_pipeline_state{pipeline="restarted", kind="mirror", state="failed"}', values: 1 0x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="TailracePipelineFailed", pipeline="failed"}', value: 1}

  - name: stalled
    interval: 1m
    input_series:
      - {series: 'tailrace_pipeline_state{pipeline="stalled", kind="mirror", state="stalled"}', values: 1x10}
      - {series: 'tailrace_pipeline_state{pipeline="freed", kind="mirror", state="stalled"}', values: 1 1 1 0x7}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="TailracePipelineStalled", pipeline="stalled"}', value: 1}

  - name: interrupted, across attempts and a move
    interval: 1m
    input_series:
      - {series: 'tailrace_pipeline_state{pipeline="cut", kind="mirror", state="interrupted", instance="a"}', values: 1 1 0 1 1 stale}
      - {series: 'tailrace_pipeline_state{pipeline="cut", kind="mirror", state="starting", instance="a"}', values: 0 0 1 0 0 stale}
      - {series: 'tailrace_pipeline_state{pipeline="cut", kind="mirror", state="interrupted", instance="b"}', values: _x5 1x10}
      - {series: 'tailrace_pipeline_state{pipeline="back", kind="mirror", state="interrupted"}', values: 1x5 0x10}
      - {series: 'tailrace_pipeline_state{pipeline="back", kind="mirror", state="running"}', values: 0x5 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TailracePipelineInterrupted", pipeline="cut"}', value: 1}

  - name: flapping
    interval: 1m
    input_series:
      - {series: 'tailrace_interruptions_total{pipeline="flapping"}', values: 0+1x40}
      - {series: 'tailrace_interruptions_total{pipeline="rarely"}', values: 0+0.1x40}
      - {series: 'tailrace_interruptions_total{pipeline="once"}', values: 0 10 20x38}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="TailracePipelineFlapping", pipeline="flapping"}', value: 1}

  - name: paused
    interval: 1m
    input_series:
      - {series: 'tailrace_pipeline_state{pipeline="source", kind="source", state="paused"}', values: 1x70}
      - {series: 'tailrace_pipeline_state{pipeline="sink", kind="sink", state="paused"}', values: 1x70}
      - {series: 'tailrace_pipeline_state{pipeline="resumed", kind="mirror", state="paused"}', values: 1x30 0x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 59m
        exp_samples: []
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="TailracePipelinePaused", pipeline="source"}', value: 1}

  - name: lag
    interval: 1m
    input_series:
      - {series: 'tailrace_lag_seconds{pipeline="slow", stage="kafka"}', values: 400x15}
      - {series: 'tailrace_lag_seconds{pipeline="slow", stage="source"}', values: 200x15}
      - {series: 'tailrace_lag_seconds{pipeline="slow", stage="merge"}', values: 3000x15}
      - {series: 'tailrace_pipeline_state{pipeline="slow", kind="mirror", state="copying"}', values: 0x15}
      - {series: 'tailrace_lag_seconds{pipeline="unmerged", stage="merge"}', values: 4000x15}
      - {series: 'tailrace_lag_seconds{pipeline="new", stage="source"}', values: 4000x15}
      - {series: 'tailrace_lag_seconds{pipeline="new", stage="merge"}', values: 4000x15}
      - {series: 'tailrace_pipeline_state{pipeline="new", kind="mirror", state="copying"}', values: 1x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TailraceLagging", pipeline="slow", stage="kafka"}', value: 1}
          - {labels: '{alertname="TailraceMergeLagging", pipeline="unmerged"}', value: 1}

  - name: quarantine
    interval: 1m
    input_series:
      - {series: 'tailrace_tables{pipeline="bad", state="quarantined"}', values: 2x5}
      - {series: 'tailrace_tables{pipeline="good", state="quarantined"}', values: 0x5}
      - {series: 'tailrace_tables{pipeline="good", state="following"}', values: 9x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="TailraceTableQuarantined", pipeline="bad"}', value: 1}

  - name: much WAL, with no limit
    interval: 1m
    input_series:
      - {series: 'tailrace_slot_retained_bytes{pipeline="much", slot="s"}', values: 2147483648x35}
      - {series: 'tailrace_slot_retained_bytes{pipeline="little", slot="s"}', values: 1000000000x35}
    promql_expr_test:
      - expr: *firing
        eval_time: 29m
        exp_samples: []
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="TailraceSlotRetainsMuchWAL", pipeline="much", slot="s"}', value: 1}
    alert_rule_test:
      - alertname: TailraceSlotRetainsMuchWAL
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: much, slot: s}
            exp_annotations:
              summary: Slot s retains 2GiB of WAL
              description: "`tailrace status` shows the pipeline stage that is behind. If none is, look for a long transaction in pg_stat_activity."

  - name: nearing the limit
    interval: 1m
    input_series:
      - {series: 'tailrace_slot_retained_bytes{pipeline="half", slot="s"}', values: 600x10}
      - {series: 'tailrace_slot_room_bytes{pipeline="half", slot="s"}', values: 400x10}
      - {series: 'tailrace_slot_retained_bytes{pipeline="growing", slot="s"}', values: 100+20x10}
      - {series: 'tailrace_slot_room_bytes{pipeline="growing", slot="s"}', values: 900-20x10}
      - {series: 'tailrace_slot_retained_bytes{pipeline="steady", slot="s"}', values: 400x10}
      - {series: 'tailrace_slot_room_bytes{pipeline="steady", slot="s"}', values: 600x10}
      - {series: 'tailrace_slot_retained_bytes{pipeline="small", slot="s"}', values: 10x10}
      - {series: 'tailrace_slot_room_bytes{pipeline="small", slot="s"}', values: 900-20x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="TailraceSlotNearingLimit", pipeline="half", slot="s"}', value: 1}
          - {labels: '{alertname="TailraceSlotNearingLimit", pipeline="growing", slot="s"}', value: 1}

  - name: lost
    interval: 1m
    input_series:
      - {series: 'tailrace_slot_lost{pipeline="lost", slot="s"}', values: 0 0 1 1}
      - {series: 'tailrace_slot_lost{pipeline="kept", slot="s"}', values: 0x3}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="TailraceSlotLost", pipeline="lost", slot="s"}', value: 1}
