//! Row filters from SQL or JSON, tested on batches and on statistics.
