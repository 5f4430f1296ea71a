"""Whole experiments from one file, and their reports."""
