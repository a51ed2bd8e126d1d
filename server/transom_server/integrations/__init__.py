"""The last stage: events go through the outbox to MQTT, Home Assistant and webhooks."""
