name: Transom
version: "0.1.0"
slug: transom
description: Face recognition at doorways from depth cameras
arch: [aarch64, amd64]
stage: experimental
services: ["mqtt:want"]
webui: "https://[HOST]:[PORT:8357]"
watchdog: "tcp://[HOST]:[PORT:8357]"
ports:
  7357/tcp: 7357
  8357/tcp: 8357
ports_description:
  7357/tcp: Cameras
  8357/tcp: The console and the API
map:
  - type: ssl
timeout: 30
backup: cold # A copy of an SQLite file that is being written may be damaged.
backup_exclude: ["*/cache"]
options:
  make_token: true
  visit_days: 30
schema:
  make_token: bool
  admin_token: password?
  visit_days: float(0,36500)
  certfile: str?
  keyfile: str?
