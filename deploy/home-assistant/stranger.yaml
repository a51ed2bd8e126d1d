blueprint:
  name: Tell me about a stranger (Transom)
  description: >-
    Acts when someone unknown is at a door, shows a picture in place of a face, or follows someone in.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    topic:
      name: Door's topic
      description: As `transom cameras list` and the console's Access page show it. The default is every door.
      default: transom/doors/+/visit
      selector:
        text:
    tell:
      name: How to tell you
      description: These actions may use the variables `message` and `door`.
      default:
        - action: persistent_notification.create
          data:
            title: Transom
            message: "{{ message }}"
      selector:
        action:

triggers:
  - trigger: mqtt
    topic: !input topic

conditions:
  # A tailgater's event has a type of its own, whatever its outcome.
  - condition: template
    value_template: "{{ trigger.payload_json.event_type in ['unknown', 'spoof', 'tailgating'] }}"

actions:
  - variables:
      door: "{{ trigger.payload_json.camera }}"
      message: >-
        {{ {'unknown': 'A stranger is', 'spoof': 'Someone is showing a picture of a face',
            'tailgating': 'Someone followed another person in'}[trigger.payload_json.event_type]
        }} at {{ trigger.payload_json.camera }}.
  - sequence: !input tell

mode: queued
max: 25
