spank_sources = []
