tool_sources += files(
  'alloc.c',
  'input.c',
  'output.c',
)
