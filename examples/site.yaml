# A site file for `xcdctl accept`, here for the synthetic node in mi325x-node/. docs/acceptance-checks.md has every key.
version: 1

vendor:
  attested_by: nobody (an example)
  date: 2026-01-01
  statement: The system's maker supports this configuration.
