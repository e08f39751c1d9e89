tool_sources += files(
  'layout.c',
  'yaml.c',
)
