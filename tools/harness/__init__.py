"""Runs models on real backends, to hold the target tables and the conversions to account."""
