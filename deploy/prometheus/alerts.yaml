# The rules leave out `instance`, so that an alert's clock runs on while its task moves between workers.
groups:
  - name: tailrace
    rules:
      - alert: TailraceDown
        expr: up{job=~".*tailrace.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Tailrace at {{ $labels.instance }} cannot be scraped"
          description: >-
            Start it, or correct the scrape's address or password. Nothing guards the slot of a process
            that is down, and the source retains WAL meanwhile.

      - alert: TailracePipelineMissing
        expr: |
          group by (job, pipeline) (last_over_time(tailrace_pipeline_state[2h]))
            unless group by (job, pipeline) (tailrace_pipeline_state)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No process runs {{ $labels.pipeline }} any longer"
          description: >-
            Start its process, or check that the workers reach Kafka. If it was ended on purpose, see that
            its slot is gone too. This alert ends two hours after the pipeline was last seen.

      - alert: TailracePipelineFailed
        expr: max by (job, pipeline, task) (tailrace_pipeline_state{state="failed"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has failed"
          description: >-
            `tailrace status` shows the error and its fix. Apply that, and restart the task.
            The source retains WAL meanwhile.

      - alert: TailracePipelineStalled
        expr: max by (job, pipeline, task) (tailrace_pipeline_state{state="stalled"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nothing has moved in {{ $labels.pipeline }}"
          description: >-
            Check the source, the broker and the staging area. One of them accepts connections and does not
            answer, or a lock is held in the source.

      # An attempt may pass through `starting`, which must not reset the clock.
      - alert: TailracePipelineInterrupted
        expr: max by (job, pipeline, task) (tailrace_pipeline_state{state=~"interrupted|starting"}) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has been trying to start for 10 minutes"
          description: >-
            Bring back the server that `tailrace status` names, and it goes on by itself. If it names none,
            look in pg_stat_activity for an open transaction, which a new slot waits for.

      - alert: TailracePipelineFlapping
        expr: |
          sum by (job, pipeline, task) (increase(tailrace_interruptions_total[30m])) > 10
            and max by (job, pipeline, task) (increase(tailrace_interruptions_total[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is interrupted again and again"
          description: The log's `interrupted` lines name the server. Check it, and the network on the way there.

      - alert: TailracePipelinePaused
        expr: max by (job, pipeline) (tailrace_pipeline_state{state="paused", kind!="sink"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has been paused for an hour"
          description: Resume it, or drop it with its slot. The source retains WAL meanwhile.

      - alert: TailraceLagging
        expr: |
          max by (job, pipeline, stage) (tailrace_lag_seconds{stage!="merge"}) > 300
            unless on (job, pipeline) tailrace_pipeline_state{state=~"copying|paused"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} is {{ $value | humanizeDuration }} behind at {{ $labels.stage }}"
          description: >-
            If the lag is falling, it is working through a large transaction or a backlog. Otherwise check
            the server that this pipeline stage writes to, and the CPU of the process.

      # Keep the threshold at three refresh intervals or more.
      - alert: TailraceMergeLagging
        expr: |
          max by (job, pipeline) (tailrace_lag_seconds{stage="merge"}) > 3600
            unless on (job, pipeline) tailrace_pipeline_state{state=~"copying|paused"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The tables of {{ $labels.pipeline }} are {{ $value | humanizeDuration }} behind what is staged"
          description: >-
            `tailrace mirror describe` shows whether the load or the merge is behind, and the error of a Snowflake
            task that fails. Check the bucket's notification, and that the task is not suspended.

      - alert: TailraceTableQuarantined
        expr: max by (job, pipeline) (tailrace_tables{state="quarantined"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has a quarantined table"
          description: Remove the cause that `tailrace mirror describe` names. The other tables go on.

      - alert: TailraceSlotRetainsMuchWAL
        expr: max by (job, pipeline, slot) (tailrace_slot_retained_bytes) > 2^30
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Slot {{ $labels.slot }} retains {{ $value | humanize1024 }}B of WAL"
          description: >-
            `tailrace status` shows the pipeline stage that is behind. If none is, look for a long transaction
            in pg_stat_activity.

      # As in the slot guard: over half of the limit, or over a tenth of the room and out of it within an hour.
      - alert: TailraceSlotNearingLimit
        expr: |
          min by (job, pipeline, slot) (
            tailrace_slot_room_bytes < tailrace_slot_retained_bytes
              or (tailrace_slot_room_bytes < 10 * tailrace_slot_retained_bytes
                and predict_linear(tailrace_slot_room_bytes[15m], 3600) < 0)
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Slot {{ $labels.slot }} has {{ $value | humanize1024 }}B of room left before it is lost"
          description: >-
            `tailrace status` shows the pipeline stage that is behind. If none is, look for a long transaction
            in pg_stat_activity. To gain time, raise max_slot_wal_keep_size or the ceiling.

      - alert: TailraceSlotLost
        expr: max by (job, pipeline, slot) (tailrace_slot_lost) == 1
        labels: {severity: critical}
        annotations:
          summary: "Slot {{ $labels.slot }} is lost, and the log has a gap"
          description: >-
            Fix what held it up. Then take a new snapshot, with `tailrace mirror resync` or through the connector.
            With a WAL ceiling the snapshot starts by itself.
