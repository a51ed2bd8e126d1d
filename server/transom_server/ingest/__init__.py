"""From the cameras' connections to a fair queue of crops."""
