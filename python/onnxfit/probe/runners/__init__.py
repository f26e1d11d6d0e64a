"""Scripts that run in a backend's own Python, which may be as old as 3.8 and have only numpy beside the backend."""
