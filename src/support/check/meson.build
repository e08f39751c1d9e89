tool_sources += files(
  'check.c',
  'render.c',
)
