spank_sources = files('plugin.c')
