"""Missing barriers and waits: data is used while other threads or asynchronous work may still be using it."""
