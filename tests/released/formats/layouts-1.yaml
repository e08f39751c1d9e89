version: 1
default: inference
layouts:
  inference:
    - model: MI300X
      mode: cpx/nps4
    - model: MI300A
      mode: cpx
  mixed:
    - gpus: all
      mode: SPX/NPS1
    - gpus: ["0001:02:00.0"]
      mode: tpx
