"""Spreadsheets in and out: tables as people save them, rosters, and CSV that runs no formula."""
