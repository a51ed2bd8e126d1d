"""The learned head finder: nose and pose from depth alone, and each head's track."""
