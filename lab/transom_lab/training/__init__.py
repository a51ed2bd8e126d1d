"""Makes every model that Transom ships, from the simulator alone."""
