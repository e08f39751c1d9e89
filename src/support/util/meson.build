tool_sources += files(
  'alloc.c',
  'gzip.c',
  'input.c',
  'names.c',
  'output.c',
)
