"""The learned head finder: nose and pose from depth alone."""
