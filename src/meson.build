directives = [
  '-Xlanguage_level=3', '-Xcdivision=True', '-Xwraparound=False', '-Xinitializedcheck=False',
  '-Xboundscheck=@0@'.format(get_option('boundscheck') ? 'True' : 'False'),
  '-I', meson.current_source_dir(),
]

# Enough for the compiler to vectorise, with none of -ffast-math's reordering or loss of NaN.
flags = ['-fno-math-errno', '-fno-trapping-math', '-ffp-contract=fast', '-fno-strict-aliasing']

builds = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  builds += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': [
      '-mavx512f', '-mavx512dq', '-mavx512vl', '-mavx512bw', '-mfma', '-mprefer-vector-width=512',
    ],
  }
endif

libm = meson.get_compiler('c').find_library('m', required: false)

py.extension_module(
  '_processor', 'processor.pyx',
  cython_args: directives + ['--module-name', 'kdecore._native._processor'],
  install: true,
  subdir: 'kdecore/_native',
)

modules = [
  'binning', 'blend', 'cells', 'chain', 'convolution', 'direct', 'grid', 'mesh', 'quadratic',
  'rules', 'splines', 'sweep', 'tree',
]

foreach build, instructions : builds
  foreach loops : modules
    name = '@0@_@1@'.format(loops, build)
    py.extension_module(
      name, loops + '.pyx',
      cython_args: directives + ['--module-name', 'kdecore._native.' + name],
      c_args: flags + instructions,
      dependencies: libm,
      install: true,
      subdir: 'kdecore/_native',
    )
  endforeach
endforeach
