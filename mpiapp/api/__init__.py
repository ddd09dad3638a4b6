"""The one place where the stages are joined: a function for each command. All are collective."""
