tool_sources += files(
  'kernels.c',
  'occupancy.c',
  'render.c',
  'target.c',
)

tool_sources += custom_target('occupancy-targets',
  input: '../../../data/occupancy.tsv',
  output: 'targets.c',
  command: [embed, 'occupancy_targets', '@INPUT@', '@OUTPUT@'])
