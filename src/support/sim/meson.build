tool_sources += files(
  'chips.c',
  'control.c',
  'driver.c',
  'faults.c',
  'files.c',
  'files_driver.c',
  'files_kfd.c',
  'files_pci.c',
  'files_system.c',
  'sim.c',
  'spec.c',
)
