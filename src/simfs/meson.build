simfs_sources = []
