"""Who may pass: the roster, groups, badges, each door's rules and settings, the calendar and the audit."""
