"""A benchmarking harness for intrusion detection and recovery in agricultural IoT."""
