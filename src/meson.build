cc = meson.get_compiler('c')
is_clang = cc.get_id().startswith('clang')
if cc.get_id() == 'msvc'
  error('MSVC cannot compile the vector types of kdecore\'s loops. Install LLVM, and set CC=clang-cl.')
elif host_machine.system() == 'windows' and not is_clang
  error('On Windows gcc misaligns vectors on the stack. Install LLVM, and set CC=clang-cl.')
endif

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

cython = [
  meson.get_compiler('cython').cmd_array(),
  '-3', '-Xcdivision=True', '-Xwraparound=False', '-Xinitializedcheck=False',
  '-Xboundscheck=@0@'.format(get_option('boundscheck') ? 'True' : 'False'),
  '-Xfreethreading_compatible=True',
]
installed = {'install': true, 'subdir': 'kdecore/_native'}

# Cython's code for memoryviews is most of a module, so all of them share one copy.
shared = custom_target(output: '_shared.c', command: [cython, '--generate-shared=@OUTPUT@'])
py.extension_module('_shared', shared, kwargs: installed)

modules = [
  'binning', 'blend', 'cells', 'chain', 'convolution', 'direct', 'grid', 'mesh', 'quadratic',
  'rules', 'splines', 'sweep', 'tree',
]
translated = {}
foreach name : modules + ['_processor']
  source = custom_target(
    input: name.strip('_') + '.pyx',
    output: name + '.c',
    depfile: name + '.c.dep',
    command: [
      cython, '--shared=kdecore._native._shared', '--module-name', 'kdecore._native.' + name,
      '--depfile', '-I', meson.current_source_dir(), '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  translated += {name: source}
endforeach
py.extension_module('_processor', translated['_processor'], kwargs: installed)

# Each translation is compiled once for each build, and only its entry point is renamed.
libm = cc.find_library('m', required: false)
foreach build, instructions : builds
  arguments = []
  foreach flag : flags + instructions
    arguments += cc.get_id() == 'clang-cl' ? '/clang:' + flag : flag
  endforeach
  foreach loops : modules
    name = '@0@_@1@'.format(loops, build)
    py.extension_module(
      name, translated[loops],
      c_args: arguments + ['-DPyInit_@0@=PyInit_@1@'.format(loops, name)],
      dependencies: libm,
      kwargs: installed,
    )
  endforeach
endforeach
