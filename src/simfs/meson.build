simfs_sources = files(
  'export.c',
  'filesystem.c',
  'main.c',
  'mount.c',
)
