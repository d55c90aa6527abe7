"""Infrastructure that any app may use: outbound HTTP, child processes, jobs, storage and text."""
