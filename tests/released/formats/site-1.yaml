version: 1
gpus: 8
vendor:
  attested_by: nobody (a synthetic sample)
  date: 2026-01-01
  statement: A synthetic attestation.
operating_systems: [ubuntu 24.04]
limits:
  transferbench.a2a: 44
tolerances:
  rccl: 1%
waivers:
  rocblas.int8: A synthetic waiver.
