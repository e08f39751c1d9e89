cli_sources += files(
  'commands.c',
  'help.c',
  'main.c',
  'options.c',
  'parse.c',
  'status.c',
)
