"""One module for each command, with a `run(options)` that returns a `Result`."""
