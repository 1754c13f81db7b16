"""Files that notchcast writes and reads back. Each is versioned, and none holds a pickle."""
