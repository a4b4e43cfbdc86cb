"""Runs, evaluations and flight logs as HTML pages that open offline."""
