# promtool test rules deploy/prometheus/alerts_test.yml
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: a server that stays down, not one that restarts
    interval: 1m
    input_series:
      - {series: 'up{job="transom", instance="a"}', values: "1 0 1 1 1 1"}
      - {series: 'up{job="transom", instance="b"}', values: "1 0 0 0 0 0"}
    alert_rule_test:
      - {alertname: TransomServerDown, eval_time: 1m}
      - alertname: TransomServerDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: transom, instance: b}
            exp_annotations: {summary: A Transom server cannot be scraped.}

  - name: no server at all
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: "1+0x5"}
    alert_rule_test:
      - alertname: TransomServerDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: transom}
            exp_annotations: {summary: A Transom server cannot be scraped.}

  - name: a lost database, not a slow start
    interval: 1m
    input_series:
      - {series: 'transom_gallery_current{instance="a"}', values: "0 0 1 1 0 0 0"}
      - {series: 'transom_visits_waiting{instance="a"}', values: "0 1 0 0 3 5 8"}
    alert_rule_test:
      - {alertname: TransomDatabaseLost, eval_time: 1m}
      - {alertname: TransomVisitsNotStored, eval_time: 1m}
      - alertname: TransomDatabaseLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a has lost its database, and recognises no one."}
      - alertname: TransomVisitsNotStored
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "a cannot store visits: the database is locked, or its disk is full."}

  - name: a camera that is silent or blind, not one that recovered at another server
    interval: 1m
    input_series:
      - {series: 'transom_camera_connected{instance="a", camera="moved"}', values: "1 0+0x5"}
      - {series: 'transom_camera_connected{instance="b", camera="moved"}', values: "0 1+0x5"}
      - {series: 'transom_camera_sensor_trouble{instance="a", camera="moved"}', values: "1+0x6"}
      - {series: 'transom_camera_sensor_trouble{instance="b", camera="moved"}', values: "_ 0+0x5"}
      - {series: 'transom_camera_connected{instance="a", camera="back"}', values: "1 0+0x5"}
      - {series: 'transom_camera_connected{instance="b", camera="back"}', values: "0+0x6"}
      - {series: 'transom_camera_connected{instance="a", camera="side"}', values: "1+0x6"}
      - {series: 'transom_camera_sensor_trouble{instance="a", camera="side"}', values: "0 1+0x5"}
      - {series: 'transom_camera_door_trouble{instance="a", camera="side"}', values: "0 1+0x5"}
      - {series: 'transom_camera_door_trouble{instance="a", camera="moved"}', values: "1+0x6"}
    alert_rule_test:
      - {alertname: TransomCameraSilent, eval_time: 2m}
      - alertname: TransomCameraSilent
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, camera: back}
            exp_annotations: {summary: No server hears from back.}
      - alertname: TransomSensorTrouble
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, camera: side}
            exp_annotations: {summary: The agent at side gets no frames from its sensor.}
      - alertname: TransomDoorTrouble
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, camera: side}
            exp_annotations: {summary: "The reader, the panel or the relay at side has a fault."}

  - name: a gate that refuses everyone, not a busy door, an idle one or one loiterer
    interval: 1m
    input_series:
      - {series: 'transom_crops_total{camera="knocked"}', values: "0+20x40"}
      - {series: 'transom_gate_refusals_total{camera="knocked", reason="too_far"}', values: "0+5x40"}
      - {series: 'transom_gate_refusals_total{camera="knocked", reason="obscured"}', values: "0+15x40"}
      - {series: 'transom_visits_total{camera="knocked", outcome="no_face"}', values: "0+1x40"}
      - {series: 'transom_crops_total{camera="busy"}', values: "0+20x40"}
      - {series: 'transom_gate_refusals_total{camera="busy", reason="too_far"}', values: "0+15x40"}
      - {series: 'transom_visits_total{camera="busy", outcome="recognized"}', values: "0+1x40"}
      - {series: 'transom_crops_total{camera="idle"}', values: "0+0x40"}
      - {series: 'transom_gate_refusals_total{camera="idle", reason="too_far"}', values: "0+0x40"}
      - {series: 'transom_visits_total{camera="idle", outcome="no_face"}', values: "0+0x40"}
      - {series: 'transom_crops_total{camera="loiterer"}', values: "0+180x40"}
      - {series: 'transom_gate_refusals_total{camera="loiterer", reason="turned_away"}', values: "0+180x40"}
      - {series: 'transom_visits_total{camera="loiterer", outcome="no_face"}', values: "0+0x20 1+0x20"}
    alert_rule_test:
      - alertname: TransomGateRefusingEverything
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, camera: knocked}
            exp_annotations:
              summary: "knocked sends heads but no usable face: it may have been knocked or covered."

  - name: a queue that lags, not a slow stage behind a short queue
    interval: 1m
    input_series:
      - {series: 'transom_stage_seconds_bucket{instance="a", stage="queue", le="0.25"}', values: "0+50x20"}
      - {series: 'transom_stage_seconds_bucket{instance="a", stage="queue", le="1.0"}', values: "0+100x20"}
      - {series: 'transom_stage_seconds_bucket{instance="a", stage="queue", le="+Inf"}', values: "0+100x20"}
      - {series: 'transom_stage_seconds_bucket{instance="b", stage="queue", le="0.25"}', values: "0+99x20"}
      - {series: 'transom_stage_seconds_bucket{instance="b", stage="queue", le="1.0"}', values: "0+100x20"}
      - {series: 'transom_stage_seconds_bucket{instance="b", stage="queue", le="+Inf"}', values: "0+100x20"}
      - {series: 'transom_stage_seconds_bucket{instance="b", stage="gate", le="0.25"}', values: "0+0x20"}
      - {series: 'transom_stage_seconds_bucket{instance="b", stage="gate", le="1.0"}', values: "0+100x20"}
      - {series: 'transom_stage_seconds_bucket{instance="b", stage="gate", le="+Inf"}', values: "0+100x20"}
    alert_rule_test:
      - alertname: TransomLagging
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Crops wait over 0.25 s for a worker on a.}

  - name: crops that keep being dropped, not one burst
    interval: 1m
    input_series:
      - {series: 'transom_crops_total{camera="slow"}', values: "0+100x40"}
      - {series: 'transom_crops_dropped_total{camera="slow", reason="overload"}', values: "0+40x40"}
      - {series: 'transom_crops_total{camera="burst"}', values: "0+10x40"}
      - {series: 'transom_crops_dropped_total{camera="burst", reason="at_agent"}', values: "0+0x19 500+0x20"}
    alert_rule_test:
      - alertname: TransomDroppingCrops
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, camera: slow}
            exp_annotations:
              summary: "Many crops from slow are never judged: its link or its server is too slow."

  - name: a destination that is down or leaves events waiting, not one that restarts
    interval: 1m
    input_series:
      - {series: 'transom_destination_up{destination="mqtt", host="hall"}', values: "1 0 0 0 0"}
      - {series: 'transom_outbox_events{destination="mqtt", host="hall"}', values: "0 0 0 2 3"}
      - {series: 'transom_destination_up{destination="webhook-1", host="picky:443"}', values: "1 0 1 1 1"}
      - {series: 'transom_outbox_events{destination="webhook-1", host="picky:443"}', values: "0 1 1 1 1"}
      - {series: 'transom_destination_up{destination="webhook-2", host="back:443"}', values: "1 1 1 0 1"}
      - {series: 'transom_outbox_events{destination="webhook-2", host="back:443"}', values: "0 0 0 1 0"}
    alert_rule_test:
      - alertname: TransomEventsNotDelivered
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, destination: mqtt, host: hall}
            exp_annotations: {summary: Events do not reach mqtt at hall.}
          - exp_labels: {severity: critical, destination: webhook-1, host: "picky:443"}
            exp_annotations: {summary: "Events do not reach webhook-1 at picky:443."}

  - name: many wrong tokens, not a slip of the hand
    interval: 1m
    input_series:
      - {series: 'transom_connections_refused_total{instance="a", reason="wrong_token"}', values: "0+10x10"}
      - {series: 'transom_connections_refused_total{instance="b", reason="wrong_token"}', values: "0 1 3+0x8"}
    alert_rule_test:
      - alertname: TransomWrongTokens
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, reason: wrong_token}
            exp_annotations: {summary: Wrong or revoked tokens keep coming to a; its log says from where.}

  - name: a door that stands open or was briefly forced, not one in ordinary use
    interval: 1m
    input_series:
      - {series: 'transom_camera_door_state{camera="yard", state="held_open"}', values: "0 0 1"}
      - {series: 'transom_camera_door_state{camera="hall", state="open"}', values: "0 0 1"}
      - {series: 'transom_door_events_total{camera="vault", kind="forced_open"}', values: "0 1 1"}
      - {series: 'transom_door_events_total{camera="hall", kind="badge_refused"}', values: "0 1 2"}
    alert_rule_test:
      - alertname: TransomDoorAlarm
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, camera: yard}
            exp_annotations: {summary: "The door at yard is forced, held open or tampered with, or its fire alarm is on."}
          - exp_labels: {severity: critical, camera: vault}
            exp_annotations: {summary: "The door at vault is forced, held open or tampered with, or its fire alarm is on."}
