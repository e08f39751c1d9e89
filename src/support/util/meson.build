tool_sources += files(
  'alloc.c',
  'gzip.c',
  'input.c',
  'output.c',
)
