"""Speed, memory and quality. docs/benchmarks.md says how to run each, and has the figures."""
