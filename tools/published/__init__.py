"""Models that others have published, converted and measured."""
