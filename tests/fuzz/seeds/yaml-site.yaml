version: 1
gpus: 8
vendor: {attested_by: Synthetic, date: 2026-01-02, statement: "It is \"fine\""}
operating_systems: [ubuntu 24.04]
limits:
  rccl.allreduce: 290.5
tolerances:
  transferbench: 5%
waivers:
  os: synthetic
