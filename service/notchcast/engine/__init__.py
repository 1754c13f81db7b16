"""The engine: a function of ordered events, with no sockets and no clock."""
