//! A rolling window of grouped latency samples.
