blueprint:
  name: Unlock for these people (Transom)
  description: >-
    Unlocks when Transom recognises one of these people, the door's rules allow them, and a second factor agrees.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    topic:
      name: Door's topic
      description: As `transom cameras list` and the console's Access page show it.
      selector:
        text:
    people:
      name: People
      description: Their names exactly as Transom has them, or their ids, which survive a rename.
      selector:
        text:
          multiple: true
    lock:
      name: Lock
      selector:
        entity:
          filter:
            domain: lock
    second_factor:
      name: Second factor
      description: One of these must be home or on, such as their phone. Not needed when they also showed their badge.
      default: []
      selector:
        entity:
          multiple: true
          filter:
            domain: [person, device_tracker, binary_sensor, input_boolean]
    face_alone:
      name: A face is enough
      description: A twin or a good mask may then open this door.
      default: false
      selector:
        boolean:

variables:
  people: !input people
  second_factor: !input second_factor
  face_alone: !input face_alone

triggers:
  - trigger: mqtt
    topic: !input topic

conditions:
  - alias: Someone is allowed, at a live camera
    condition: template
    value_template: >-
      {% set visit = trigger.payload_json %}
      {{ visit.event_type == 'recognized' and visit.allowed and not visit.replayed }}
  - alias: It is one of these people
    condition: template
    value_template: >-
      {% set listed = [people] if people is string else people %}
      {{ trigger.payload_json.person in listed or trigger.payload_json.person_id in listed }}
  - alias: It was in the last ten seconds, by this host's clock too
    condition: template
    value_template: "{{ (as_timestamp(now()) - as_timestamp(trigger.payload_json.decided_at)) | abs < 10 }}"
  - alias: A second factor agrees
    condition: template
    value_template: >-
      {% set visit = trigger.payload_json %}
      {{ face_alone or visit.badge_holder_id == visit.person_id
         or second_factor | map('states') | select('in', ['home', 'on']) | list | count > 0 }}

actions:
  - action: lock.unlock
    target:
      entity_id: !input lock

mode: single
max_exceeded: silent
