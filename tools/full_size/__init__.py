"""Exports full-size models from Hugging Face, converts them, and tables the results."""
