//! End-to-end tests of the real binary, the scripted model and the benchmark.
