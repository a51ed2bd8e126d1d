"""The last stage: a decision becomes an event, which is recorded and then sent out."""
