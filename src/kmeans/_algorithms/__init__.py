"""Policy over the compiled core: which algorithm, how to start, and when to stop."""
