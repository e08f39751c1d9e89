tool_sources += files(
  'host.c',
  'tree.c',
)
