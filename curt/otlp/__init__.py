"""`curt export --to otlp`: sessions as OpenTelemetry traces."""
