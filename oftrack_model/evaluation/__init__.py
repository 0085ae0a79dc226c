"""Scores, reports and tuning."""
