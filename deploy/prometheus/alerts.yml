# Every server lists every camera but hears only its own, so rules about a camera look across the servers.
groups:
  - name: transom
    rules:
      - alert: TransomServerDown
        expr: up{job="transom"} == 0 or absent(up{job="transom"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A Transom server cannot be scraped.

      - alert: TransomDatabaseLost
        expr: transom_gallery_current == 0
        for: 2m # It is also 0 while a new server compiles.
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost its database, and recognises no one."

      - alert: TransomVisitsNotStored
        expr: transom_visits_waiting > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store visits: the database is locked, or its disk is full."

      - alert: TransomEventsNotDelivered
        # The outbox too, since a destination may refuse some events and take the rest.
        expr: transom_destination_up == 0 or transom_outbox_events > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Events do not reach {{ $labels.destination }} at {{ $labels.host }}."

      - alert: TransomCameraSilent
        expr: max by (job, camera) (transom_camera_connected) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No server hears from {{ $labels.camera }}."

      - alert: TransomSensorTrouble
        # A server keeps the last report of a camera that has moved to another.
        expr: max by (job, camera) (transom_camera_sensor_trouble * transom_camera_connected) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The agent at {{ $labels.camera }} gets no frames from its sensor."

      - alert: TransomDoorTrouble
        expr: max by (job, camera) (transom_camera_door_trouble * transom_camera_connected) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The reader, the panel or the relay at {{ $labels.camera }} has a fault."

      - alert: TransomDoorAlarm
        # The counter too, since a door may be forced and shut again between two scrapes.
        expr: |
          max by (job, camera) (transom_camera_door_state{state=~"forced_open|held_open|fire|tamper"}) == 1
          or sum by (job, camera) (increase(transom_door_events_total{kind=~"forced_open|tamper"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The door at {{ $labels.camera }} is forced, held open or tampered with, or its fire alarm is on."

      - alert: TransomGateRefusingEverything
        # Several visits, since one person may well stand with their back to the camera.
        expr: |
          sum by (job, camera) (increase(transom_gate_refusals_total[1h]))
            > 0.98 * sum by (job, camera) (increase(transom_crops_total[1h]))
          and sum by (job, camera) (increase(transom_visits_total[1h])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.camera }} sends heads but no usable face: it may have been knocked or covered."

      - alert: TransomLagging
        expr: |
          histogram_quantile(
            0.95, sum by (job, instance, le) (rate(transom_stage_seconds_bucket{stage="queue"}[5m]))
          ) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Crops wait over 0.25 s for a worker on {{ $labels.instance }}."

      - alert: TransomDroppingCrops
        expr: |
          sum by (job, camera) (increase(transom_crops_dropped_total[15m]))
            > 0.25 * sum by (job, camera) (increase(transom_crops_total[15m]))
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "Many crops from {{ $labels.camera }} are never judged: its link or its server is too slow."

      - alert: TransomWrongTokens
        expr: increase(transom_connections_refused_total{reason="wrong_token"}[10m]) > 20
        labels: {severity: warning}
        annotations:
          summary: "Wrong or revoked tokens keep coming to {{ $labels.instance }}; its log says from where."
