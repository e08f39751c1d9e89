library_sources = files('catalog.c', 'node.c')
library_symbols = 'src/lib/libxcdctl.sym'
