tool_sources += files(
  'alloc.c',
  'gzip.c',
  'input.c',
  'json_input.c',
  'names.c',
  'output.c',
  'quantile.c',
  'shell.c',
  'tsv.c',
)
