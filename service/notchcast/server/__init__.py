"""The service: one pulse thread, and a worker process for everything that can wait."""
