# docs/deploy.md says how to start and pair these.
name: transom

x-confined: &confined
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    core: 0 # A core dump would hold faces.

services:
  server:
    <<: *confined
    image: transom-server
    build:
      context: ../..
      dockerfile: deploy/containers/Dockerfile
      target: server
    environment: # Inside the container; `ports` keeps these two to the host's loopback.
      TRANSOM_SERVER_API: 0.0.0.0:8357
      TRANSOM_SERVER_METRICS: 0.0.0.0:9357
    ports:
      - "7357:7357" # Cameras prove their keys.
      - "127.0.0.1:8357:8357"
      - "127.0.0.1:9357:9357"
    volumes:
      - server-data:/data
      - server-cache:/cache

  agent:
    <<: *confined
    profiles: [camera]
    image: transom-agent
    build:
      context: ../..
      dockerfile: deploy/containers/Dockerfile
      target: agent
    group_add: ["${VIDEO_GID:-44}"] # The host's video group.
    # A camera gets a new device node whenever it is plugged in, so allow USB's major number as a whole.
    device_cgroup_rules: ["c 189:* rw"]
    volumes:
      - /dev/bus/usb:/dev/bus/usb
      - agent-data:/data

volumes:
  server-data:
  server-cache:
  agent-data:
