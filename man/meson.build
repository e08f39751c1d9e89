scdoc = find_program('scdoc', required: get_option('man'))
if not scdoc.found() or not meson.can_run_host_binaries()
  subdir_done()
endif

pages = {
  'xcdctl.1': custom_target('xcdctl.1.scd',
    input: 'xcdctl.1.scd', output: 'xcdctl.1.scd', capture: true, command: [generate_help, '@INPUT@']),
}
foreach name : ['xcdctl-sim.1', 'libxcdctl.3', 'xcdctl-layouts.5', 'spank_xcdctl.8']
  pages += {name: files(name + '.scd')}
endforeach

foreach name, source : pages
  custom_target(name,
    input: source,
    output: name,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + name.split('.')[1])
endforeach
