"""The command line. Commands import what they need when they run, so an appliance needs only the agent."""
