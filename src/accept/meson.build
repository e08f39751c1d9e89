cli_sources += files('../cli/judging.c')
