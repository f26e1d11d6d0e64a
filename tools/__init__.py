"""Development tools. Run them from the root of the repository: ./dev exec python -m tools.NAME."""
