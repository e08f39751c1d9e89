tool_sources += files(
  'launcher.c',
  'lstopo.c',
  'machine.c',
  'plan.c',
  'process.c',
  'render.c',
)
