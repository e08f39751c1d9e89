tool_sources += files(
  'advice.c',
  'facts.c',
  'render.c',
  'trial.c',
)

foreach name : ['limits', 'measurements']
  tool_sources += custom_target('advise-' + name,
    input: '../../data/advise' / name + '.tsv',
    output: name + '.c',
    command: [embed, 'advise_' + name, '@INPUT@', '@OUTPUT@'])
endforeach
