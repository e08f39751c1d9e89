# Partition layouts for a fleet: xcdctl partition apply layouts.yaml [NAME]
version: 1
default: whole
layouts:
  whole:
    - mode: spx/nps1

  inference:
    - model: MI300X
      mode: cpx/nps4
    - model: MI300A
      mode: cpx

  # A later rule overrides an earlier one.
  development:
    - mode: spx
    - model: MI300A
      gpus: ["0001:02:00.0"]
      mode: tpx
